// A machine with its detectors, for tests that write their kernels in PTX.
#pragma once

#include <random>

#include <gtest/gtest.h>

#include "detect/checker.hpp"

namespace warpcheck {

struct Findings : report::Sink {
  Ticket record(const report::Finding& finding) override {
    all.push_back(finding);
    return 0;
  }
  void record_provisional(const report::Finding& /*finding*/) override {}
  void repeat(Ticket /*ticket*/, uint64_t /*count*/) override {}
  void count_excused_race() override {}

  std::vector<report::Finding> all;
};

// Each of the lines gets a line number of its own, from 1. %t is a thread's number in its block, and %g in
// the grid.
inline std::string kernel_of(const std::string& variables, const std::vector<std::string>& lines) {
  std::string text = R"(.version 8.0
.target sm_80
.address_size 64
.file 1 "random.cu"
.entry random() {
.reg .b32 %t, %g, %i, %v, %w, %x, %y, %sum; .reg .b64 %a, %base; .reg .pred %p;
)" + variables + R"(
mov.u32 %t, %tid.x; mov.u32 %g, %ctaid.x; mov.u32 %i, %ntid.x; mad.lo.u32 %g, %g, %i, %t; mov.u32 %sum, 0;
)";
  for (size_t index = 0; index < lines.size(); ++index)
    text += ".loc 1 " + std::to_string(index + 1) + " 0\n" + lines[index] + '\n';
  return text + "ret;\n}\n";
}

// `ld` or `st` with its operands. The data is in %v, %w, %x and %y.
inline std::string move_of(bool is_store, const std::string& space, uint32_t size,
                           const std::string& address) {
  const std::string type = size == 1   ? ".u8"
                           : size == 2 ? ".u16"
                           : size == 4 ? ".u32"
                           : size == 8 ? ".v2.u32"
                                       : ".v4.u32";
  const std::string data = size == 8 ? "{%v, %w}" : size == 16 ? "{%v, %w, %x, %y}" : "%v";
  return is_store ? "st" + space + type + " [" + address + "], " + data + ';'
                  : "ld" + space + type + ' ' + data + ", [" + address + "];";
}

struct Rig {
  explicit Rig(const report::Settings& settings = {})
      : machine(1 << 24, settings.threads), checker(machine, settings, findings, {}) {
    machine.seed = settings.seed;
    machine.accesses_before_habit = 1;
  }

  const machine::Region& allocate(uint64_t size, machine::MemoryKind kind = machine::MemoryKind::variable) {
    return machine.memory.allocate({.kind = kind, .size = size})->region;
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): a test asks only for what it has set up.
  detect::DataRaces& data_races() { return checker.data_races.value(); }
  auto records() { return data_races().records_of(*launch); }
  // NOLINTEND(bugprone-unchecked-optional-access)

  void start(const std::string& text, uint32_t blocks, uint32_t threads) {
    program = std::make_unique<machine::Program>(std::vector{std::make_shared<ptx::Module>(text)},
                                                 machine.memory, machine::ProgramOptions{});
    launch = std::make_unique<machine::Launch>(machine, program->kernel(program->resolve("random")),
                                               machine::LaunchConfig{.grid = {blocks}, .block = {threads}});
  }

  // Pauses often, if asked to.
  void run(const std::string& text, uint32_t blocks, uint32_t threads, bool pauses = false) {
    using machine::Launch;
    start(text, blocks, threads);
    Launch::Progress progress = Launch::Progress::paused;
    while (progress == Launch::Progress::paused) {
      progress = launch->advance(pauses ? Launch::Clock::now() + std::chrono::microseconds(300)
                                        : Launch::Clock::time_point::max());
    }
    EXPECT_EQ(progress, Launch::Progress::finished);
    EXPECT_EQ(launch->failure(), machine::Failure::none) << text;
  }

  machine::Machine machine;
  Findings findings;
  detect::Checker checker;
  std::unique_ptr<machine::Program> program;
  std::unique_ptr<machine::Launch> launch;
};

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  uint32_t below(uint32_t limit) { return random_() % limit; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::string pick(std::initializer_list<const char*> choices) { return among(choices); }

 private:
  std::mt19937 random_;
};

// WARPCHECK_TEST_EFFORT multiplies the number of random kernels.
inline uint32_t with_effort(uint32_t kernels) {
  const char* factor = std::getenv("WARPCHECK_TEST_EFFORT");
  return factor != nullptr ? kernels * std::stoi(factor) : kernels;
}

}  // namespace warpcheck
