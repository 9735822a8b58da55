// The texts of --help. docs/cli.md and docs/leaktrace.1 say the same at more length.
#pragma once

extern const char HELP_MAIN[], HELP_RUN[], HELP_REPORT[], HELP_GATE[], HELP_PEAK[], HELP_FIT[], HELP_DIFF[],
    HELP_WHY[], HELP_SNAPSHOT[], HELP_ATTACH[], HELP_WATCH[], HELP_LIBPATH[], HELP_DOCTOR[], HELP_KERNEL[];
