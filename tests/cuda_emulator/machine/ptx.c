#include "tests/cuda_emulator/machine/ptx.h"

#include <ctype.h>
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda_emulator/machine/async_copy.h"
#include "tests/cuda_emulator/machine/tensor_copy.h"

enum { REMEMBERED = 64, LITERAL = -1, CLUSTER_RANK = -2 };

#define TRY_WAIT "mbarrier.try_wait.parity"
#define TENSOR_COPIES(axes)                                                                        \
    {"cp.async.bulk.tensor." #axes "d.shared::cluster.global.mbarrier::complete_tx::bytes", 0,     \
     (axes) + 3, (axes) + 3, tensor_copy_load},                                                    \
    {                                                                                              \
        "cp.async.bulk.tensor." #axes "d.global.shared.bulk_group", 0, (axes) + 2, (axes) + 2,     \
            tensor_copy_store                                                                      \
    }

static void do_nothing(struct instruction *fence)
{
    (void)fence;
}

static void move(struct instruction *instruction)
{
    instruction->values[0] = instruction->values[1];
}

static void start_copy(struct instruction *copy)
{
    const uint64_t *values = copy->values;
    const void *source = NULL;
    memcpy(&source, &values[1], sizeof source);
    async_copy_start((unsigned)values[0], source, values[2], values[copy->count - 1]);
}

static void commit_copies(struct instruction *commit)
{
    (void)commit;
    async_copy_commit();
}

static void wait_for_copies(struct instruction *wait)
{
    if (wait->count == 0)
        async_copy_commit();
    async_copy_wait(wait->values[0]);
}

static void round_to_tf32(struct instruction *convert)
{
    float value = 0;
    memcpy(&value, &convert->values[1], sizeof value);
    value = emulator_to_tf32(value);
    memcpy(&convert->values[0], &value, sizeof value);
}

static void load_matrices(struct instruction *load)
{
    machine_meet(~0U, ptx_ldmatrix, load);
}

static void multiply_matrices(struct instruction *multiply)
{
    machine_meet(~0U, ptx_mma, multiply);
}

static const struct twin {
    const char *opcode;
    unsigned outputs, least_operands, most_operands;
    void (*run)(struct instruction *);
} twins[] = {
    {"cp.async.ca.shared.global", 0, 3, 4, start_copy},
    {"cp.async.ca.shared.global.L2::128B", 0, 3, 4, start_copy},
    {"cp.async.cg.shared.global", 0, 3, 4, start_copy},
    {"cp.async.cg.shared.global.L2::128B", 0, 3, 4, start_copy},
    {"cp.async.commit_group", 0, 0, 0, commit_copies},
    {"cp.async.wait_group", 0, 1, 1, wait_for_copies},
    {"cp.async.wait_all", 0, 0, 0, wait_for_copies},
    TENSOR_COPIES(1),
    TENSOR_COPIES(2),
    TENSOR_COPIES(3),
    TENSOR_COPIES(4),
    TENSOR_COPIES(5),
    {"cp.async.bulk.commit_group", 0, 0, 0, do_nothing},
    {"cp.async.bulk.wait_group", 0, 1, 1, do_nothing},
    {"cp.async.bulk.wait_group.read", 0, 1, 1, do_nothing},
    {"fence.proxy.async", 0, 0, 0, do_nothing},
    {"fence.proxy.async.shared", 0, 0, 0, do_nothing},
    {"mbarrier.init.shared.b64", 0, 2, 2, mbarrier_init},
    {"mbarrier.arrive.shared.b64", 0, 2, 2, mbarrier_arrive},
    {"mbarrier.arrive.expect_tx.shared.b64", 0, 3, 3, mbarrier_arrive},
    {TRY_WAIT ".shared.b64", 0, 3, 3, mbarrier_wait},
    {"mov.u32", 1, 2, 2, move},
    {"cvt.rna.tf32.f32", 1, 2, 2, round_to_tf32},
    {"ldmatrix.sync.aligned.m8n8.x2.shared.b16", 2, 3, 3, load_matrices},
    {"ldmatrix.sync.aligned.m8n8.x4.shared.b16", 4, 5, 5, load_matrices},
    {"ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16", 2, 3, 3, load_matrices},
    {"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", 4, 5, 5, load_matrices},
    {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", 4, 14, 14, multiply_matrices},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", 4, 14, 14, multiply_matrices},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", 4, 14, 14, multiply_matrices},
};

static struct parsed {
    const char *text;
    const struct twin *twin;
    unsigned count;
    struct {
        int number; /* of the asm statement's operand, or LITERAL or CLUSTER_RANK */
        uint64_t literal;
    } operands[EMULATOR_MAX_OPERANDS];
} remembered[REMEMBERED];

void ptx_forget(void)
{
    for (size_t i = 0; i < REMEMBERED; i++)
        remembered[i].text = NULL;
}

/* These parts of an opcode only say what holds without them. */
static const struct twin *twin_of(const char *text, size_t length)
{
    static const char *const defaults[] = {"::cta", ".tile"};
    char *opcode = strndupa(text, length);
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        for (char *at; (at = strstr(opcode, defaults[i]));)
            memmove(at, at + strlen(defaults[i]), strlen(at + strlen(defaults[i])) + 1);
    for (size_t i = 0; i < sizeof twins / sizeof *twins; i++)
        if (strcmp(twins[i].opcode, opcode) == 0)
            return &twins[i];
    return NULL;
}

/* A try_wait stands in a block that loops on its predicate or returns it. The twin waits to the
 * end, so the rest of that block is passed over. */
static bool parse(const char *text, unsigned given, struct parsed *parsed)
{
    const char *wait = strstr(text, TRY_WAIT), *at = wait ? wait : text + strspn(text, " \t\n");
    size_t length = strcspn(at, " \t\n;");
    *parsed = (struct parsed){.text = text, .twin = twin_of(at, length)};
    for (at += length; *(at += strspn(at, " \t\n,{}[]")) != ';'; parsed->count++) {
        bool is_operand = *at == '%';
        size_t word = strcspn(at, " \t\n,;");
        bool is_rank =
            word == strlen("%%cluster_ctarank") && strncmp(at, "%%cluster_ctarank", word) == 0;
        if ((parsed->count == 0 && (wait || *at == '_')) || (parsed->count == 1 && is_rank)) {
            parsed->operands[parsed->count].number = is_rank ? CLUSTER_RANK : LITERAL;
            at += word;
            continue;
        }
        if (!isdigit((unsigned char)at[is_operand]) || parsed->count == EMULATOR_MAX_OPERANDS)
            return false;
        char *end = NULL;
        uint64_t number = strtoul(at + is_operand, &end, 0);
        if (is_operand && number >= given)
            return false;
        parsed->operands[parsed->count].number = is_operand ? (int)number : LITERAL;
        parsed->operands[parsed->count].literal = number;
        at = end;
    }
    return parsed->twin && parsed->count >= parsed->twin->least_operands &&
           parsed->count <= parsed->twin->most_operands &&
           (wait || !at[1 + strspn(at + 1, " \t\n")]);
}

void emulator_ptx(const char *text, struct emulator_operand *operands, unsigned count)
{
    struct parsed *slot = &remembered[(uintptr_t)text / 8 % REMEMBERED];
    if (slot->text != text && !parse(text, count, slot))
        emulator_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "no twin for the PTX \"%.120s\"", text);
    const struct twin *twin = slot->twin;
    struct instruction instruction = {twin->opcode, slot->count, {0}};
    const struct emulator_operand *targets[EMULATOR_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < slot->count; i++) {
        int number = slot->operands[i].number;
        const struct emulator_operand *operand = number < 0 ? NULL : &operands[number];
        instruction.values[i] = operand ? operand->bits : slot->operands[i].literal;
        if (number == CLUSTER_RANK)
            instruction.values[i] = machine_cluster_rank();
        if (operand && operand->output) {
            memcpy(&instruction.values[i], operand->output, operand->bytes);
            targets[i] = operand;
        }
    }
    twin->run(&instruction);
    if (twin->run == mbarrier_wait && count > 0 && operands && operands[0].output)
        memcpy(operands[0].output, &(uint64_t){1}, operands[0].bytes);
    for (unsigned i = 0; i < twin->outputs; i++) {
        if (!targets[i])
            emulator_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "%s writes to an input", twin->opcode);
        memcpy(targets[i]->output, &instruction.values[i], targets[i]->bytes);
    }
}
