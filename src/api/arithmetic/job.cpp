#include "api/arithmetic/job.hpp"

#include <fmt/format.h>

namespace warpcheck::math {

using detect::Operand;

void Job::run(device::CheckedMemory& memory, int64_t batch_size, const Step& step) {
  Job job(memory, batch_size);
  for (; job.entry_ < batch_size; ++job.entry_) {
    step(job);
    job.end_entry();
  }
  // A GPU works on the entries of a batch side by side.
  memory.keep_results_apart(job.batch_results_);
  job.finish();
}

void Job::require_defined(const View& view) {
  if (!view.is_defined()) memory_.read(view.operand());
}

Number Job::scalar(const Matrix& matrix) {
  const View& view = read(matrix);
  require_defined(view);
  return {view(0).re, view(0).im};
}

void Job::keep_apart(const View& result, const View& input) {
  memory_.keep_apart(result.operand(), input.operand());
}

void Job::keep_apart_unless_same(const View& result, const View& input) {
  const auto place_of = [](const View& view) {
    const Matrix& own = view.matrix();
    const int64_t down = own.is_transposed ? own.column_step : own.row_step;
    const int64_t across = own.is_transposed ? own.row_step : own.column_step;
    return std::tuple(view.data(), view.height() > 1 ? down : 0, view.width() > 1 ? across : 0);
  };
  if (place_of(result) != place_of(input)) keep_apart(result, input);
}

uint64_t Job::pointer_in_array(const Matrix& matrix) {
  const Operand slot{.name = matrix.name,
                     .pointer = matrix.pointer,
                     .element_size = sizeof(uint64_t),
                     .shape = fmt::format("an array of {} pointers, which the device reads", batch_size_),
                     .first = entry_};
  const auto pointer = load_as<uint64_t>(memory_.read(slot) + entry_ * sizeof(uint64_t));
  // What follows from a pointer that is not there would only repeat the finding.
  if ((pointer == 0 && memory_.has_faulted()) || memory_.first_origin_in(slot) != 0) memory_.abandon();
  return pointer;
}

Operand Job::operand_of(const Matrix& matrix) {
  const auto rows = static_cast<uint64_t>(matrix.rows);
  const auto columns = static_cast<uint64_t>(matrix.columns);
  Operand operand{.name = matrix.name,
                  .pointer = matrix.pointer,
                  .element_size = size_of(matrix.type),
                  .steps = {{rows, matrix.row_step}, {columns, matrix.column_step}},
                  .shape = matrix.shape,
                  .first = matrix.first};
  if (matrix.is_packed) {
    operand.steps = {{rows * (rows + 1) / 2, 1}};
  } else if (!matrix.is_dense()) {
    operand.band = {matrix.below, matrix.above};
  }
  if (matrix.is_pointer_array) {
    operand.pointer = pointer_in_array(matrix);
    operand.name = "an entry of " + matrix.name;
    operand.shape += fmt::format("; this is entry {} of {}", entry_, batch_size_);
  } else if (matrix.batch_step != 0 && batch_size_ > 1) {
    operand.first += static_cast<int64_t>(static_cast<uint64_t>(entry_) * matrix.batch_step);
    operand.shape += fmt::format("; this is entry {} of a batch of {}, with a stride of {}", entry_,
                                 batch_size_, matrix.batch_step);
  }
  return operand;
}

View& Job::open(const Matrix& matrix, bool reads, bool writes) {
  Operand operand = operand_of(matrix);
  if (matrix.on_host) return views_.emplace_back(matrix, operand, matrix.on_host->data(), device::Origins());
  std::byte* bytes = reads ? const_cast<std::byte*>(memory_.carry(operand)) : nullptr;
  if (writes) bytes = memory_.write(operand);
  device::Origins origins = reads ? memory_.origins_in(operand) : device::Origins();
  if (!origins.empty() && !undefined_input_) undefined_input_ = operand;
  if (writes && batch_size_ > 1) batch_results_.push_back(operand);
  return views_.emplace_back(matrix, std::move(operand), bytes, std::move(origins));
}

void Job::end_entry() {
  for (View& view : views_) {
    has_defined_result_ = has_defined_result_ || view.has_defined_result();
    if (!view.has_undefined_result()) continue;
    returns_undefined_ = returns_undefined_ || view.matrix().on_host;
    if (!view.matrix().on_host) undefined_results_.emplace_back(view.operand(), std::move(view.origins()));
  }
  views_.clear();
}

void Job::finish() {
  const bool is_wasted = !undefined_results_.empty() && !has_defined_result_;
  if (undefined_input_ && (is_wasted || returns_undefined_)) {
    memory_.read(*undefined_input_);
    return;
  }
  for (auto& [operand, origins] : undefined_results_) memory_.leave_undefined(operand, std::move(origins));
}

}  // namespace warpcheck::math
