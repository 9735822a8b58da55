// The commands of `leaktrace`. Each returns the exit status.
#pragma once

#include "analyzer/cli/options.h"

int command_run(const struct options *options);
int command_report(const struct options *options);
int command_gate(const struct options *options);
int command_peak(const struct options *options);
int command_fit(const struct options *options);
int command_diff(const struct options *options);
int command_why(const struct options *options);
int command_snapshot(const struct options *options);
int command_attach(const struct options *options);
int command_watch(const struct options *options);
int command_libpath(const struct options *options);
int command_kernel(const struct options *options);
int command_doctor(const struct options *options);
