// A fault as a plain value, shared by every producer and renderer.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpcheck::report {

enum class Kind {
  assertion,
  out_of_bounds,
  misaligned,
  use_after_free,
  invalid_address,
  invalid_free,
  leak,
  uninitialized,
  data_race,
  stream_race,
  barrier_divergence,
  warp_mask,
  aliasing,
  deadlock,
  invalid_launch,
  api_error,
  trap,
  mismatch,
  unsupported,
  stack_overflow,
  non_finite,
  division_by_zero,
};

enum class Severity { error, warning };

std::string_view name_of(Kind kind);
std::string_view name_of(Severity severity);
std::optional<Kind> kind_named(std::string_view name);
std::vector<Kind> all_kinds();

struct Frame {
  std::string file;  // Empty, with line 0, where the program has no line information.
  int line = 0;
  std::string function;

  bool operator==(const Frame&) const = default;
};

using Stack = std::vector<Frame>;  // Innermost first.

struct Related {
  std::string role;  // Reads as "<role> at <place>": "allocated", "launched", "conflicting access".
  Stack stack;

  bool operator==(const Related&) const = default;
};

struct ThreadId {
  std::array<uint32_t, 3> block{};
  std::array<uint32_t, 3> thread{};

  bool operator==(const ThreadId&) const = default;
};

// Which of a launch's blocks, a block's threads or an array's elements a fault touched.
struct Reach {
  static constexpr size_t kMostRanges = 64;

  // Past the limit, the two closest ranges become one.
  void add(int64_t first, int64_t last);
  bool operator==(const Reach&) const = default;

  int64_t size = 0;                            // Of the whole.
  std::vector<std::array<int64_t, 2>> ranges;  // First and last, in order.
};

// A process of a parallel job.
struct Rank {
  std::string host;
  int number = 0;

  auto operator<=>(const Rank&) const = default;
};

// This process's, under mpirun or Slurm; otherwise none.
std::vector<Rank> own_rank();

using Detail = std::variant<int64_t, std::string>;

struct Finding {
  Kind kind = Kind::unsupported;
  Severity severity = Severity::error;
  std::string message;
  // Findings of one kind, kernel and stack are repeats when they agree on this (on `message`, if empty).
  std::string subject;
  std::string kernel;        // Empty for a fault in host code.
  std::string launch_shape;  // "<<<8, 128>>>"
  uint64_t count = 1;        // Threads, summed over launches; calls for a fault in host code.
  Stack stack;
  std::optional<ThreadId> first_thread;
  std::vector<std::string> notes;  // One line each: which memory, which values.
  std::vector<Related> related;
  std::string help;                       // A remedy.
  std::map<std::string, Detail> details;  // Extra JSON fields, such as "argument" and "index".
  std::map<std::string, Reach> reach;     // "blocks", "threads" and "elements"
  std::vector<Rank> ranks = own_rank();   // Where it occurred, in order.

  bool operator==(const Finding&) const = default;
};

// Equal for repeats of one fault.
std::string identity_of(const Finding& finding);

// Makes the files under a folder, whose path ends in a slash, count as a library's. Packages that are
// installed within it do not. These two may be called from any thread.
void fold_frames_under(std::string folder);
bool is_folded(std::string_view file);

bool is_library_frame(const Frame& frame);

// Drops the frames inside CUDA's, the system's and warpcheck's headers, unless there are no others.
void fold_library_frames(Stack& stack);

}  // namespace warpcheck::report
