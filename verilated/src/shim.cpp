// A C interface to the Verilated top module. model.rs is its only caller.

#include <vector>

#include "Vtop.h"
#include "verilated_save.h"

namespace {

struct Saver final : VerilatedSerialize {
    std::vector<uint8_t> bytes;

    void flush() override {
        bytes.insert(bytes.end(), m_bufp, m_cp);
        m_cp = m_bufp;
    }
};

struct Restorer final : VerilatedDeserialize {
    std::vector<uint8_t> bytes;

    // The reader asks for more whenever less than one insert is left, so keep that much spare.
    void hold(std::vector<uint8_t> saved) {
        bytes = std::move(saved);
        bytes.resize(bytes.size() + bufferInsertSize());
    }
    void rewind() {
        m_cp = bytes.data();
        m_endp = m_cp + bytes.size();
    }
    void fill() override {}
};

struct Context final : VerilatedContext {
    Context() { threads(1); }
};

struct Model {
    Context context;
    Vtop top{&context};
    Restorer snapshot;
};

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
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void hf_tick(void* model) {
    Vtop& top = static_cast<Model*>(model)->top;
    top.hf_clock = 0;
    top.eval();
    top.hf_clock = 1;
    top.eval();
}

// Builds a model, takes it through reset, and keeps that state for hf_restore.
void* hf_new(uint32_t reset_cycles, void* arrays) {
    Model* model = new Model;
    Vtop& top = model->top;
    top.hf_reset = 1;
    for (uint32_t cycle = 0; cycle < reset_cycles; cycle++) hf_tick(model);
    top.hf_reset = 0;
    hf_tick(model);
    // The first edge came before the registered reset did.
    top.hf_low.fill(0);
    top.hf_high.fill(0);

    Saver saver;
    saver << top;
    saver.flush();
    model->snapshot.hold(std::move(saver.bytes));
    *static_cast<Arrays*>(arrays) = {array(top.hf_in), array(top.hf_out), array(top.hf_low), array(top.hf_high),
                                     array(top.hf_index)};
    return model;
}

void hf_restore(void* handle) {
    Model* model = static_cast<Model*>(handle);
    model->snapshot.rewind();
    model->snapshot >> model->top;
}

void hf_delete(void* model) { delete static_cast<Model*>(model); }

}  // extern "C"
#pragma GCC visibility pop
