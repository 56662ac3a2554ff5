/* hone-describe roff|conf < TEMPLATE: copies it, with the settings table in place of a marker line.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "daemon/core/settings_table.h"

static void print_roff_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '-')
            putchar('\\');
        putchar(*text);
    }
}

static void print_roff(const struct setting *setting)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    print_roff_text(setting->name);
    printf("\\fR \\fI%s\\fR\n%c", setting->placeholder, toupper((unsigned char)*setting->help));
    print_roff_text(setting->help + 1);
    puts(".");
    if (setting->fallback)
        printf("The default is \\fB%s\\fR.\n", setting->fallback);
    if (setting_is_flag_only(setting))
        puts("Only as a flag.");
}

static void print_conf(const struct setting *setting)
{
    if (!setting_is_flag_only(setting))
        printf("\n# %c%s.\n#%s = %s\n", toupper((unsigned char)*setting->help), setting->help + 1,
               setting->name, setting->fallback ? setting->fallback : setting->placeholder);
}

int main(int argc, char **argv)
{
    void (*print)(const struct setting *) =
        argc > 1 && strcmp(argv[1], "roff") == 0 ? print_roff : print_conf;
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "%SETTINGS%\n") != 0)
            fputs(line, stdout);
        else
            for (const struct setting *setting = settings_table; setting->name; setting++)
                print(setting);
    }
    return fflush(stdout) != 0 || ferror(stdout);
}
