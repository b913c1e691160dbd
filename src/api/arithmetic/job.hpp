// One run of a library call on its stream. It opens matrices as checked operands, and passes on the
// definedness of what is stored in them.
#pragma once

#include <deque>
#include <functional>

#include "api/arithmetic/view.hpp"
#include "device/execution/checked_memory.hpp"

namespace warpcheck::math {

class Job {
 public:
  using Step = std::function<void(Job&)>;

  // Calls `step` for each entry of a batch. As in a kernel, undefined values flow into the results that
  // depend on them, since padding may never be used. They are reported at once if no result is left defined,
  // or if one goes back to the host.
  static void run(device::CheckedMemory& memory, int64_t batch_size, const Step& step);

  // The views last until the end of the step.
  const View& read(const Matrix& matrix) { return open(matrix, true, false); }
  View& write(const Matrix& matrix) { return open(matrix, false, true); }
  View& update(const Matrix& matrix) { return open(matrix, true, true); }

  // For values that decide what the call does. An undefined one is reported at once.
  void require_defined(const View& view);
  Number scalar(const Matrix& matrix);
  // Reports it if the result shares a byte with the input.
  void keep_apart(const View& result, const View& input);
  // The same where an element may be read and then written, so long as no other is in its place.
  void keep_apart_unless_same(const View& result, const View& input);
  // The call only moves values, which may well be undefined.
  void only_copies() { has_defined_result_ = true; }

  device::CheckedMemory& memory() const { return memory_; }
  int64_t entry() const { return entry_; }

 private:
  Job(device::CheckedMemory& memory, int64_t batch_size) : memory_(memory), batch_size_(batch_size) {}

  detect::Operand operand_of(const Matrix& matrix);
  uint64_t pointer_in_array(const Matrix& matrix);
  View& open(const Matrix& matrix, bool reads, bool writes);
  void end_entry();
  void finish();

  device::CheckedMemory& memory_;
  int64_t batch_size_;
  int64_t entry_ = 0;
  std::deque<View> views_;
  std::vector<detect::Operand> batch_results_;
  std::optional<detect::Operand> undefined_input_;
  std::vector<std::pair<detect::Operand, device::Origins>> undefined_results_;
  bool has_defined_result_ = false;
  bool returns_undefined_ = false;
};

}  // namespace warpcheck::math
