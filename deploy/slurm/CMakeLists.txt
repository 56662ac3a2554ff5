# hone-slurm finds hone and its task's script relative to itself, in the build tree as when installed.
configure_file(hone-slurm "${PROJECT_BINARY_DIR}/bin/hone-slurm" COPYONLY)
configure_file(hone-slurm-task "${PROJECT_BINARY_DIR}/libexec/hone/hone-slurm-task" COPYONLY)
install(PROGRAMS hone-slurm DESTINATION bin)
install(PROGRAMS hone-slurm-task DESTINATION libexec/hone)
install(FILES hone-slurm.1 DESTINATION share/man/man1)
