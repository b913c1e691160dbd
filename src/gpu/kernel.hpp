// One of the program's kernels in one context: its code, what has been proved of its launches, and its twins.
#pragma once

#include <chrono>
#include <list>

#include "gpu/context.hpp"
#include "gpu/source.hpp"
#include "rewrite/twin.hpp"

namespace warpcheck::gpu {

class Kernel;

struct LoadedTwin {
  Kernel* kernel = nullptr;
  rewrite::Plan plan;
  rewrite::Twin layout;  // Without its text.
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  int registers = 0;
  uint64_t attributes_version = 0;
  std::vector<uint64_t> variables;  // Their addresses, and then those of its calls' targets.
  std::span<rewrite::FaultSlot> slots;
  uint64_t slots_on_device = 0;
};

struct LaunchSize {
  uint64_t threads_in_block() const { return uint64_t{block[0]} * block[1] * block[2]; }

  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared = 0;
};

// How one launch is to run.
struct Decision {
  const Pointee& pointee_at(uint32_t offset) const;

  LoadedTwin* twin = nullptr;  // Null if no check is needed, so that the program's own code runs.
  bool is_new = false;         // No earlier launch of this shape was decided so.
  std::vector<std::pair<uint32_t, Pointee>> pointees;  // By offset among the arguments.
};

class Kernel {
 public:
  // The function is the driver's for the current context. The source may be null.
  Kernel(CUfunction function, const std::shared_ptr<Source>& source, Context& context);

  const std::string& symbol() const { return symbol_; }
  CUfunction function() const { return function_; }
  const Source* source() const { return source_; }
  Context& context() const { return context_; }
  // Null if it cannot be checked, and `obstacle` then says why, as a clause.
  const rewrite::KernelCode* code() const { return code_.get(); }
  const std::string& obstacle() const { return obstacle_; }
  // It may leave pointers to the device's heap in memory.
  bool may_allocate() const { return may_allocate_; }
  // A launch that fails unchecked must fail here too.
  bool fits(const LaunchSize& size) const {
    return size.threads_in_block() <= most_threads_ && size.threads_in_block() != 0;
  }

  // The addresses of the variables that the loaded module shows, by object.
  const std::map<uint32_t, uint64_t>& variables() const { return variables_; }

  // Throws ptx::Error or DriverError.
  void decide(const LaunchSize& size, std::span<const std::byte> arguments, Decision& decision);

  const std::list<LoadedTwin>& twins() const { return twins_; }
  // After the program has changed some function's attributes.
  static void note_new_attributes() { ++attributes_version_; }

  // A framework passes it the starts of arrays, so no pointer is taken for the end of one.
  bool is_labelled = false;
  // For the filters and for sampling.
  std::optional<bool> passes_patterns;
  uint64_t selected_launches = 0;
  uint64_t sampled_launches = 0;

 private:
  struct Choice {
    LoadedTwin* twin = nullptr;
    uint32_t shared = 0;
    std::vector<rewrite::Demand> demands;
    bool needs_general_proof = false;
  };
  struct Argument {
    uint32_t offset = 0;
    bool looks_forward = false;
  };
  struct ProvedShape {
    LaunchSize size;
    bool is_general = false;
    rewrite::Proof proof;
    std::vector<Argument> pointers;
    std::vector<Choice> choices;
  };

  void read_code(Source& source);
  void find_variables();
  ProvedShape& proof_for(const LaunchSize& size, std::span<const std::byte> arguments, bool must_be_general);
  bool try_to_decide(ProvedShape& proved, const LaunchSize& size, std::span<const std::byte> arguments,
                     Decision& decision);
  bool covers(const ProvedShape& proved, const LaunchSize& size, std::span<const std::byte> arguments) const;
  Choice choose(const ProvedShape& proved, const LaunchSize& size, const Decision& decision);
  int most_registers(const LaunchSize& size) const;
  LoadedTwin& load_twin(rewrite::Plan plan, int most_registers);
  void copy_attributes(LoadedTwin& twin) const;

  static inline uint64_t attributes_version_ = 1;

  const CUfunction function_;
  const Source* const source_;
  Context& context_;
  std::string symbol_;
  std::string obstacle_;
  std::unique_ptr<rewrite::KernelCode> code_;
  bool may_allocate_ = false;
  uint64_t most_threads_ = 0;
  std::map<uint32_t, uint64_t> variables_;
  std::vector<uint64_t> targets_;
  std::list<ProvedShape> proved_;  // The latest to be used comes first.
  std::list<LoadedTwin> twins_;
  std::string failure_;  // Of a twin that could not be made.
};

}  // namespace warpcheck::gpu
