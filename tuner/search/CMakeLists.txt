add_library(hone_search STATIC
  features.c gaussian.c learner.c ledger.c meter.c model.c pool.c record.c search.c share.c
  strategy.c sweep.c thrift.c)
target_link_libraries(hone_search PUBLIC hone_space)
target_compile_options(hone_search PRIVATE -fno-math-errno)
