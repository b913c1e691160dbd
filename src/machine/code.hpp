// A function as the executor runs it.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <vector>

#include "machine/zeroed_buffer.hpp"
#include "ptx/module.hpp"

namespace warpcheck::machine {

using ptx::Type;

class Warp;
struct Code;
struct Op;

// Carries out an op for the warp's active lanes, and returns the next.
using Handler = const Op* (*)(const Op*, Warp&);

// Where 32 lanes of a value are kept: a byte offset in the frame, or one plus an offset in the constants.
// A predicate is one mask. Any other value takes 4 bytes a lane, or 8 if it needs them.
using Slot = uint32_t;
constexpr bool is_constant(Slot slot) { return (slot & 1) != 0; }

struct Value {
  Slot slot = 0;
  Type type = Type::b32;
};

enum class Width : uint8_t { predicate, narrow, wide };
inline Width width_of(Type type) {
  if (type == Type::pred) return Width::predicate;
  return ptx::size_of(type) > 4 ? Width::wide : Width::narrow;
}

// How undefined bits pass from an op's inputs to its outputs.
struct Flow {
  enum Rule : uint8_t {
    compute,   // Any undefined bit spoils the whole result.
    carry,     // It spoils itself and the bits above.
    bitwise,   // It spoils itself alone.
    move,      // The op only rearranges bits, so it can be run on their definedness.
    bit_and,   // A defined zero wins.
    bit_or,    // A defined one wins.
    equality,  // A defined difference wins.
    decide,    // The inputs choose what happens next, so they must be defined.
    own,       // The handler sees to it.
  };

  Rule rule = compute;
  uint8_t steering = 0;  // For a move: a bit for each input that says where the others' bits go.
};

// What is known of an op beyond what its handler needs every time.
struct Site {
  const Code* code = nullptr;
  const ptx::Instruction* instruction = nullptr;  // Null for an op that only joins others up.
  std::vector<Value> operands;                    // Outputs, then inputs.
  uint32_t output_count = 0;
  uint32_t index = 0;  // Dense within its kernel.
  Flow flow;
  bool jumps = false;  // By `immediate` ops.
  std::string refusal;

  std::vector<ptx::SourceFrame> source() const;
};

struct alignas(64) Op {
  Handler run = nullptr;
  const Site* site = nullptr;
  int64_t immediate = 0;
  uint64_t packed_mode = 0;
  std::array<Slot, 8> slots{};  // Those of the site's first operands.

  // An instruction's modifiers, in a small struct of its own choice.
  template <class Mode>
  Mode mode() const {
    Mode unpacked;
    std::memcpy(static_cast<void*>(&unpacked), &packed_mode, sizeof unpacked);
    return unpacked;
  }
  template <class Mode>
  Op& with_mode(const Mode& unpacked) {
    static_assert(sizeof unpacked <= sizeof packed_mode);
    std::memcpy(&packed_mode, &unpacked, sizeof unpacked);
    return *this;
  }
};

// A variable in a frame's local memory.
struct LocalObject {
  uint32_t position = 0;
  uint32_t size = 0;
  const ptx::Variable* variable = nullptr;
};

// How many threads ran a stretch of instructions, and how many of them took the branch that ends it.
struct Counter {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::atomic<uint64_t> entered = 0;
  std::atomic<uint64_t> taken = 0;
};

// A constant that holds part of the running launch's arguments.
struct BoundArgument {
  Value value;
  uint32_t offset = 0;
};

struct alignas(kCacheLine) Code {
  ptx::Module* module = nullptr;
  const ptx::Function* function = nullptr;
  const ptx::Body* body = nullptr;
  uint32_t tag = 0;

  std::vector<Op> ops;
  std::deque<Site> sites;
  ZeroedBuffer constants;
  std::vector<BoundArgument> bound_arguments;
  std::deque<Counter> counters;

  uint32_t frame_size = 0;  // Of the registers.
  uint32_t local_size = 0;  // For each lane.
  std::vector<LocalObject> local_objects;
  // What a call fills in: the frame's address, then those of the caller's results and arguments.
  std::vector<Slot> entry_slots;
};

inline std::vector<ptx::SourceFrame> Site::source() const {
  if (instruction == nullptr) return {{.symbol = std::string(code->function->name)}};
  return code->module->source_of(*code->function, *code->body, instruction->location);
}

}  // namespace warpcheck::machine
