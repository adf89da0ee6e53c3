// A C interface to the Verilated top module. model.rs is its only caller.

#include <cstdarg>
#include <memory>
#include <set>
#include <vector>

#include "Vtop.h"
#include "Vtop__Syms.h"

// The linker defines these around the guards of SanitizerCoverage, if there are any.
extern "C" __attribute__((weak, visibility("hidden"))) uint32_t __start___sancov_guards[], __stop___sancov_guards[];

namespace {

template <typename T>
struct Array {
    T* data;
    size_t length;
};

template <typename T, size_t N>
Array<T> array(VlUnpacked<T, N>& words) {
    return {&words[0], N};
}

struct Arrays {
    Array<uint64_t> in, out, low, high;
    Array<uint32_t> index;
    Array<uint32_t*> counters;
    Array<uint32_t> guards;
};

struct Model {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
    uint32_t reset_cycles;
    bool assertions;
    std::vector<char> snapshot;
    std::vector<uint32_t*> counters;
    std::string counter_places;  // a line for each counter: its instance, a tab, and its page
    std::string printed;         // the last message of this clock
    std::string failure;         // the file, the line and the message, each on a line
};

// Verilator's hooks do not say which model calls them.
thread_local Model* current;

struct Fatal {};

void fail(const char* file, int line, const std::string& message) {
    if (current->failure.empty()) current->failure = file + ("\n" + std::to_string(line)) + "\n" + message;
}

}  // namespace

int hf_print(const char* format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    // Chisel prints why, and then Verilator only that $fatal was called.
    if (current->printed.empty() || !strstr(text, "%Fatal")) current->printed = text;
    return 0;
}

void vl_stop_maybe(const char* file, int line, const char*, bool) {
    if (current->assertions && !current->top->hf_reset) fail(file, line, current->printed);
}

// Such as a file that $readmemh cannot open. A model that is built anew for each test would repeat it.
void vl_warn(const char* file, int line, const char*, const char* message) {
    static std::set<std::string> shown;
    if (shown.insert(file + std::string(message)).second) fprintf(stderr, "warning: %s:%d: %s\n", file, line, message);
}

void vl_finish(const char*, int, const char*) {}

void vl_fatal(const char* file, int line, const char*, const char* message) {
    fail(file, line, message);
    throw Fatal{};
}

bool hf_add_counter(uint32_t* counter, const char* instance, const char* page) {
    if (strstr(instance, "hifuzz_top") && !strstr(instance, "hifuzz_top.dut")) return false;
    current->counters.push_back(counter);
    current->counter_places += instance + std::string("\t") + page + "\n";
    return true;
}

#pragma GCC visibility push(default)
extern "C" {

// Returns null, or what has failed since hf_rewind.
const char* hf_tick(Model* model, bool in_reset) {
    current = model;
    model->printed.clear();
    Vtop& top = *model->top;
    top.hf_reset = in_reset;
    try {
        // The falling edge comes last, so that the outputs are those that the next rising edge sees.
        top.clock = 1;
        top.eval();
        top.clock = 0;
        top.eval();
    } catch (Fatal) {
    }
    return model->failure.empty() ? nullptr : model->failure.c_str();
}

// Puts the model in the state that `reset_cycles` of reset give a new one.
void hf_rewind(Model* model, Arrays* arrays) {
    current = model;
    Verilated::threadContextp(&model->context);
    model->failure.clear();
    // Starts $urandom again.
    model->context.randSeed(1);
    if (!model->snapshot.empty()) {
        memcpy((void*)model->top->rootp->vlSymsp, model->snapshot.data(), model->snapshot.size());
        return;
    }
#if VM_COVERAGE
    model->context.coveragep()->clear();
#endif
    model->counters.clear();
    model->counter_places.clear();
    model->top.reset();
    model->top = std::make_unique<Vtop>(&model->context, "");
    Vtop& top = *model->top;
    // The first clock only runs the initial blocks, and the second raises the registered reset.
    for (uint32_t cycle = 0; cycle < model->reset_cycles + 2; cycle++) hf_tick(model, true);
    top.hf_low.fill(0);
    top.hf_high.fill(0);
#ifdef HF_PLAIN_STATE
    const char* state = (const char*)top.rootp->vlSymsp;
    model->snapshot.assign(state, state + sizeof(Vtop__Syms));
#endif
    *arrays = {array(top.hf_in), array(top.hf_out), array(top.hf_low), array(top.hf_high), array(top.hf_index),
               {model->counters.data(), model->counters.size()},
               {__start___sancov_guards, size_t(__stop___sancov_guards - __start___sancov_guards)}};
}

Model* hf_new(uint32_t reset_cycles, bool assertions) {
    Model* model = new Model{};
    model->context.threads(1);
    // $value$plusargs needs a command line, even an empty one.
    model->context.commandArgs(0, static_cast<const char**>(nullptr));
    model->reset_cycles = reset_cycles;
    model->assertions = assertions;
    return model;
}

const char* hf_counter_places(Model* model) { return model->counter_places.c_str(); }

bool hf_write_counters(Model* model, const char* path) {
    current = model;
#if VM_COVERAGE
    try {
        model->context.coveragep()->write(path);
        return true;
    } catch (Fatal) {
    }
#endif
    return false;
}

void hf_delete(Model* model) {
    Verilated::threadContextp(&model->context);
    delete model;
}

}  // extern "C"
#pragma GCC visibility pop
