/* Where the test has set $LOOKOUT to a daemon's state folder, each call watches for compilers for a
 * few milliseconds, and appends 1 or 0 to the file `name` there. A compile has a folder in
 * cache/building for as long as it runs. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void look_out(const char *name)
{
    const char *state = getenv("LOOKOUT");
    if (!state)
        return;
    char path[4096];
    int seen = 0;
    usleep(3000);
    snprintf(path, sizeof path, "%s/cache/building", state);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        seen |= entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    snprintf(path, sizeof path, "%s/%s", state, name);
    FILE *log = fopen(path, "a");
    if (log) {
        fputc('0' + seen, log);
        fclose(log);
    }
}
