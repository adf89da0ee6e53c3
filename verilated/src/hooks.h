// Included first in every file of a model. It hands to shim.cpp what Verilator's library would
// print, or end the process for, and each coverage counter as it is registered.
#pragma once

#include <cstdint>

#define VL_USER_FATAL
#define VL_USER_FINISH
#define VL_USER_STOP_MAYBE
#define VL_USER_WARN
#define VL_PRINTF hf_print
int hf_print(const char* format, ...);
void vl_stop_maybe(const char* file, int line, const char* instance, bool maybe);

#ifdef HF_DPI
// Gives the user's C functions their linkage.
#include "Vtop__Dpi.h"
#endif

#if VM_COVERAGE
#include "verilated_cov.h"

// Returns whether the counter belongs to the design, and not to what HiFuzz put around it.
bool hf_add_counter(uint32_t* counter, const char* instance, const char* page);

// This expands in the generated __vlCoverInsert. Of the two counters that Verilator registers for
// each point, only the local one counts.
#undef VL_COVER_INSERT
#define VL_COVER_INSERT(context, name, counter, ...)                          \
    if (localCounter && hf_add_counter(counter, fullhier.c_str(), pagep)) { \
        (context)->_inserti(counter);                                         \
        (context)->_insertf(__FILE__, __LINE__);                              \
        (context)->_insertp("hier", name, __VA_ARGS__);                       \
    }
#endif
