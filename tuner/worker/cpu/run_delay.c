#include "tuner/worker/cpu/run_delay.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/base/text.h"

/* schedstat holds the time on a core, then the time waiting for one, in nanoseconds. */
static bool read_wait(int tasks_fd, long id, double *waited_s)
{
    char text[96];
    text_format(text, sizeof text, "%ld/schedstat", id);
    int fd = openat(tasks_fd, text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    if (length <= 0)
        return false;
    text[length] = '\0';
    *waited_s = (double)strtoull(text + strcspn(text, " "), NULL, 10) * 1e-9;
    return true;
}

void run_delay_read(struct run_delay *delay)
{
    delay->count = 0;
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return;
    for (struct dirent *task; delay->count < MAX_WATCHED_THREADS && (task = readdir(tasks));) {
        long id = delay->threads[delay->count].id = strtol(task->d_name, NULL, 10);
        if (id > 0 && read_wait(dirfd(tasks), id, &delay->threads[delay->count].waited_s))
            delay->count++;
    }
    closedir(tasks);
}

double run_delay_since_s(const struct run_delay *before)
{
    struct run_delay now;
    run_delay_read(&now);
    double longest_s = 0;
    for (size_t i = 0; i < now.count; i++)
        for (size_t j = 0; j < before->count; j++)
            if (now.threads[i].id == before->threads[j].id)
                longest_s = fmax(longest_s, now.threads[i].waited_s - before->threads[j].waited_s);
    return longest_s;
}
