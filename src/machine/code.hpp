// A function as the machine runs it: an array of ops, each of which works on all 32 lanes of a warp.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "machine/zeroed_buffer.hpp"
#include "ptx/module.hpp"

namespace warpcheck::machine {

using ptx::Type;

class Warp;
struct Code;
struct Op;

// Carries out an op for the warp's active lanes, and returns the next op to run. It may first run some of the
// ops that follow, by way of Warp::proceed.
using Handler = const Op* (*)(const Op*, Warp&);

// Where 32 lanes of a value are kept: a byte offset in the frame, or one plus an offset in the constants.
// A predicate is one mask. Any other value takes 4 bytes a lane, or 8 if it needs them.
using Slot = uint32_t;
constexpr bool is_constant(Slot slot) { return (slot & 1) != 0; }

// Sets of slots are summarised in 64 bits, and this is a slot's bit. Two slots may share one.
constexpr uint32_t summary_bit_of(Slot slot) { return (slot / 128 + slot / 4 % 32 * 2) % 64; }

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
    own,       // The handler tracks definedness itself.
  };

  Rule rule = compute;
  // For a move, a bit for each input that is not data but controls where the data goes, such as a shift
  // count.
  uint8_t steering = 0;
};

// The facts about an op that its handler seldom needs. They are kept apart so that an Op fits in a cache
// line.
struct Site {
  const Code* code = nullptr;
  // Null for an op that the decoder added, such as a jump between basic blocks.
  const ptx::Instruction* instruction = nullptr;
  std::vector<Value> operands;  // Outputs, then inputs.
  uint32_t output_count = 0;
  uint32_t index = 0;           // Numbers the sites of a kernel from 0, without gaps.
  uint64_t slot_summary = 0;    // Of the operands that are no constants.
  uint32_t life_of_result = 0;  // No op that lies further on than this many reads the first output.
  Flow flow;
  bool jumps = false;  // The op may jump, by a distance of `immediate` ops.
  std::string refusal;

  std::span<const Value> outputs() const { return std::span(operands).first(output_count); }
  std::span<const Value> inputs() const { return std::span(operands).subspan(output_count); }
  std::vector<ptx::SourceFrame> source() const;
};

struct alignas(64) Op {
  Handler run = nullptr;
  const Site* site = nullptr;
  int64_t immediate = 0;
  uint64_t packed_mode = 0;
  std::array<Slot, 8> slots{};  // The slots of the site's first eight operands.

  // The instruction's modifiers, packed into a small struct that its handler defines.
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

// How many threads ran a basic block, and how many of them took the branch that ends it.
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
  std::shared_ptr<void> native_code;  // Some of the ops' handlers may lie in this.
  std::vector<BoundArgument> bound_arguments;
  std::deque<Counter> counters;
  std::deque<std::vector<uint32_t>> register_lists;  // For WgmmaRegisters.
  // The loops that hold a barrier, and that threads may leave on different turns. Each says which of the
  // body's instructions it contains.
  std::vector<std::vector<bool>> uneven_loops;

  uint32_t frame_size = 0;  // The bytes that the registers take.
  uint32_t local_size = 0;  // The bytes of local memory for each lane.
  std::vector<LocalObject> local_objects;
  // The slots that a call fills in: the frame's address, and then the addresses of the results and the
  // arguments.
  std::vector<Slot> entry_slots;
  // With -G, the registers that may hold the source's variables, by number. They share their slots with no
  // other.
  std::map<uint32_t, Value> kept_registers;
};

inline std::vector<ptx::SourceFrame> Site::source() const {
  if (instruction == nullptr) return {{.symbol = std::string(code->function->name)}};
  return code->module->source_of(*code->function, *code->body, instruction->location);
}

}  // namespace warpcheck::machine
