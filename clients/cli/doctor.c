/* hone doctor. It starts a private daemon, and checks the machine through that. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "clients/cli/device_checks.h"
#include "clients/cli/findings.h"
#include "clients/cli/follow.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/token.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

enum { MAX_SETTINGS = 16 };

struct doctor {
    struct cli *cli;
    cJSON *findings, *jobs;                         /* lists in the report */
    char settings[MAX_SETTINGS + 2][PATH_MAX + 64]; /* honed's flags, such as --cc=gcc-13 */
    size_t setting_count;
    char parent[PATH_MAX]; /* of the daemon's state folder; empty for the temporary folder */
};

static bool read_settings(struct doctor *doctor, struct error *error)
{
    const cJSON *given = json_member(doctor->cli->options, "setting");
    char self[PATH_MAX], kernels[PATH_MAX];
    if (json_count(given) > MAX_SETTINGS)
        return fail(error, ERROR_LIMIT, NULL, "--setting may be given at most %d times",
                    MAX_SETTINGS);
    for (const cJSON *each = json_first(given); each; each = json_next(given, each)) {
        const char *text = each->valuestring;
        size_t length = strcspn(text, "=");
        char name[NAME_SIZE];
        text_format(name, sizeof name, " %.*s ", (int)length, text);
        if (!text[length] || !strstr(" cc confine readable cpus gpus ", name))
            return fail(error, ERROR_INVALID, NULL,
                        "--setting takes NAME=VALUE, for cc, confine, readable, cpus or gpus");
        text_format(doctor->settings[doctor->setting_count++], sizeof *doctor->settings, "--%s",
                    text);
    }
    if (!realpath("/proc/self/exe", self))
        return fail_errno(error, "cannot find where hone is installed");
    return path_beside(kernels, self, "../share/hone/doctor", error) &&
           text_format(doctor->settings[doctor->setting_count++], sizeof *doctor->settings,
                       "--kernels=%s", kernels);
}

static void stop_daemon(struct cli *cli)
{
    api_close(cli->api);
    local_stop(&cli->local);
    cli->api = NULL;
    cli->local = (struct local_daemon){0};
}

/* A daemon that starts may yet refuse all jobs, as on a disk that is full or mounted noexec. */
static bool start_daemon(struct doctor *doctor, struct error *error)
{
    struct cli *cli = doctor->cli;
    const char *flags[LENGTH(doctor->settings) + 1] = {0};
    for (size_t i = 0; i < doctor->setting_count; i++)
        flags[i] = doctor->settings[i];
    stop_daemon(cli);
    cli->local.scratch_parent = *doctor->parent ? doctor->parent : NULL;
    cli->local.flags = flags;
    bool started = local_start(&cli->local, NULL, NULL, error);
    cli->local.flags = NULL;
    struct api_options options = {.url = cli->local.url, .token_file = cli->local.token_file};
    if (!started || !(cli->api = api_open(&options, error)))
        return false;
    struct reply job = {0};
    cJSON *request =
        cJSON_Parse("{\"op\": \"doctor\", \"n\": 1, \"device\": \"cpu\", \"samples\": 1}");
    bool ok = job_submit(cli, "/bench", request, &job, error) && job_follow(cli, &job, true, error);
    cJSON_Delete(request);
    reply_free(&job);
    return ok;
}

static bool may_write(const char *state, struct error *error)
{
    char database[PATH_MAX];
    return path_join(database, state, "hone.db", error) &&
           (access(database, R_OK | W_OK) == 0 || errno == ENOENT ||
            fail_errno(error, "cannot write %s", database));
}

/* The daemon gets a scratch folder in the state folder, or in the nearest parent that exists. So it
 * meets the same file system and permissions, and touches nothing that is stored there. */
static bool check_state(struct doctor *doctor)
{
    struct findings findings = {doctor->findings, NULL};
    const char *given = cli_option(doctor->cli, "state");
    char state[PATH_MAX] = "";
    struct error in_state, elsewhere;
    bool is_named = given ? text_copy(state, sizeof state, given) : token_own_folder(state);
    char ancestors[PATH_MAX], *parent = ancestors;
    text_copy(ancestors, sizeof ancestors, state);
    while (access(parent, F_OK) != 0 && errno == ENOENT && strcmp(parent, ".") != 0)
        parent = dirname(parent);
    text_copy(doctor->parent, sizeof doctor->parent, parent);
    if (!is_named)
        error_set(&in_state, ERROR_MISSING, NULL, "there is no home folder");
    else if (may_write(state, &in_state) && start_daemon(doctor, &in_state)) {
        findings_add(&findings, "state folder", HEALTH_OK, NULL,
                     "%s can hold a database, its lock and built kernels", state);
        return true;
    }
    doctor->parent[0] = '\0';
    bool runs_elsewhere = start_daemon(doctor, &elsewhere);
    if (runs_elsewhere)
        findings_add(&findings, "state folder", HEALTH_FAILED,
                     "mend that, or give honed another folder with --state", "%s: %s", state,
                     in_state.message);
    else
        findings_add(&findings, "daemon", HEALTH_FAILED, "mend what this message names", "%s",
                     elsewhere.message);
    return runs_elsewhere;
}

static void check_confinement(const struct doctor *doctor, const cJSON *cpu)
{
    struct findings findings = {doctor->findings, NULL};
    if (reply_is(cpu, "confined"))
        findings_add(&findings, "confinement", HEALTH_OK, NULL,
                     "compilers and workers are confined");
    else
        findings_add(&findings, "confinement", HEALTH_WARNING,
                     "mend that, or tune only kernels that you trust",
                     "kernels can do all that this user can: %s",
                     reply_text(cpu, "unconfined_reason"));
}

static const cJSON *named(const cJSON *list, const char *name)
{
    const cJSON *each = NULL;
    cJSON_ArrayForEach (each, list)
        if (strcmp(reply_text(each, "name"), name) == 0)
            return each;
    return NULL;
}

/* The CPU is checked alone, as work for a GPU would disturb its times. */
static bool check_present(const struct doctor *doctor, const cJSON *devices, struct error *error)
{
    size_t count = json_count(devices), i = 0;
    struct device_checks *checks = allocated(calloc(count, sizeof *checks), error);
    if (!checks)
        return false;
    for (const cJSON *device = devices->child; device; device = device->next, i++) {
        checks[i] =
            (struct device_checks){doctor->cli, device, doctor->findings, .evidence = doctor->jobs};
        device_checks_submit(&checks[i]);
        if (i == 0)
            device_checks_collect(&checks[i]);
    }
    for (i = 1; i < count; i++)
        device_checks_collect(&checks[i]);
    free(checks);
    return true;
}

/* The name "cuda" stands for all GPUs, and a machine need not have any. A name such as "cuda:0" is
 * a card that is present. */
static bool is_broken_gpu(const cJSON *absent)
{
    return strchr(reply_text(absent, "name"), ':') &&
           !strstr(reply_text(absent, "reason"), "the setting gpus");
}

static void check_absent(struct doctor *doctor, const cJSON *absent, bool is_confined)
{
    struct reply unconfined = {0};
    struct error ignored;
    const cJSON *each = NULL;
    bool has_broken = false;
    cJSON_ArrayForEach (each, absent)
        has_broken |= is_broken_gpu(each);
    text_copy(doctor->settings[doctor->setting_count++], sizeof *doctor->settings, "--confine=off");
    if (has_broken && is_confined && start_daemon(doctor, &ignored))
        api_call(doctor->cli->api, &(struct call){.path = "/devices"}, &unconfined, &ignored);
    cJSON_ArrayForEach (each, absent) {
        const char *name = reply_text(each, "name"), *reason = reply_text(each, "reason");
        struct findings findings = {doctor->findings, is_broken_gpu(each) ? name : NULL};
        if (!findings.device)
            findings_add(&findings, name, HEALTH_ABSENT, NULL, "%s", reason);
        else if (named(json_member(unconfined.json, "devices"), name))
            findings_add(&findings, "confinement", HEALTH_FAILED,
                         "run honed with --confine off if you trust its kernels, check that with "
                         "hone doctor --setting confine=off, and report this as a bug",
                         "its worker starts only when it is not confined: %s", reason);
        else
            findings_add(&findings, "start", HEALTH_FAILED,
                         "mend what this message names, or leave the card out with honed's --gpus",
                         "%s", reason);
    }
    reply_free(&unconfined);
}

static bool examine(struct doctor *doctor, cJSON *report, struct error *error)
{
    struct reply reply;
    if (!check_state(doctor))
        return true;
    if (!api_call(doctor->cli->api, &(struct call){.path = "/devices"}, &reply, error))
        return false;
    const cJSON *present = json_member(reply.json, "devices"), *cpu = json_first(present);
    json_put(report, "devices", cJSON_Duplicate(present, true));
    check_confinement(doctor, cpu);
    bool ok = check_present(doctor, present, error);
    if (ok)
        check_absent(doctor, json_member(reply.json, "unavailable"), reply_is(cpu, "confined"));
    reply_free(&reply);
    return ok;
}

static enum status run_doctor(struct cli *cli, struct error *error)
{
    struct utsname system;
    char system_name[256];
    uname(&system);
    text_format(system_name, sizeof system_name, "%s %s %s", system.sysname, system.release,
                system.machine);
    cJSON *report = cJSON_CreateObject();
    json_put_string(report, "version", HONE_VERSION);
    json_put_string(report, "system", system_name);
    struct doctor doctor = {cli, json_put_list(report, "checks"),
                            .jobs = json_put_list(report, "jobs")};
    bool ran = read_settings(&doctor, error) && examine(&doctor, report, error);
    stop_daemon(cli);
    if (!ran || interrupt_level() > 0) {
        cJSON_Delete(report);
        return STATUS_ERROR;
    }
    bool can_tune = findings_worst(doctor.findings, NULL) != HEALTH_FAILED;
    json_put_boolean(report, "can_tune", can_tune);
    if (!cli_switch(cli, "json"))
        findings_print(doctor.findings);
    char *text = json_print(report, error);
    if (!text)
        return STATUS_ERROR;
    if (cli_switch(cli, "json"))
        reply_print(text);
    free(text);
    return can_tune ? STATUS_OK : STATUS_NO;
}

static const struct flag_group doctor_flags = {
    "Flags",
    (const struct flag[]){
        {"state", FLAG_TEXT, NULL, "DIR", "the state folder to check [honed's default]",
         .choices = CHOOSE_FOLDER},
        {"setting", FLAG_TEXTS, NULL, "NAME=VALUE",
         .help = "honed's cc, confine, readable, cpus or gpus; may be repeated"},
        {"json", FLAG_SWITCH, .help = "print a report to attach to a bug"},
        {0},
    },
    .is_common = false,
};

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "",
    .summary = "check that this machine can tune, and how far to trust it",
    .description = "Starts a private daemon, and runs test kernels on each device: a right one, a "
                   "wrong one and one that crashes. It shows the compilers and libraries, the "
                   "confinement, the state folder "
                   "and the timer, with a fix for each fault. Stored winners are not touched.\n"
                   "The exit status is 0 if every device that is there can tune, and 1 if not.",
    .groups = {&doctor_flags},
    .examples = "hone doctor\n"
                "hone doctor --setting gpus=none --json > report.json",
    .run = run_doctor,
};
