#include "api/arithmetic/fourier.hpp"

#include "api/arithmetic/eigen/kernels.hpp"

namespace warpcheck::math {
namespace {

using Complex = std::complex<double>;
using detect::Operand;

// One entry of a batch. Each line of the innermost dimension has its full length.
class Grid {
 public:
  explicit Grid(const Operand& full) {
    size_t count = 1;
    for (size_t level = 0; level + 1 < full.steps.size(); ++level) {
      lengths_.push_back(static_cast<int64_t>(full.steps[level].count));
      transforms_.push_back(transform_of_length(lengths_.back()));
      count *= lengths_.back();
    }
    values_.resize(count);
  }

  // Calls `visit(value, offset)` for each element of one entry. The offset is in bytes.
  template <class Visit>
  void for_each(Operand operand, int64_t entry, Visit visit) {
    operand.first += entry * operand.steps.back().stride;
    operand.steps.pop_back();
    const uint64_t line = operand.steps[0].count;
    operand.for_each_run([&](uint64_t index, uint64_t address, uint64_t count) {
      Complex* values = &values_[index / line * lengths_[0] + index % line];
      for (uint64_t at = 0; at < count; ++at)
        visit(values[at], static_cast<int64_t>(address - operand.pointer + at * operand.element_size));
    });
  }

  // A real signal's spectrum is mirrored, so only half of each line is worked on in the outer dimensions.
  void transform(bool is_from_real, bool is_to_real) {
    const int64_t kept = is_from_real || is_to_real ? lengths_[0] / 2 + 1 : lengths_[0];
    if (!is_to_real) transform_lines(lengths_[0]);
    for (size_t level = 1; level < lengths_.size(); ++level) transform_across(level, kept);
    if (is_to_real) transform_lines(kept);
  }

 private:
  void transform_lines(int64_t kept) {
    const int64_t length = lengths_[0];
    for (Complex* line = values_.data(); line != values_.data() + values_.size(); line += length) {
      for (int64_t at = kept; at < length; ++at) line[at] = std::conj(line[length - at]);
      transforms_[0](line);
    }
  }

  void transform_across(size_t level, int64_t kept) {
    int64_t stride = 1;
    for (size_t inner = 0; inner < level; ++inner) stride *= lengths_[inner];
    std::vector<Complex> line(lengths_[level]);
    for (size_t block = 0; block < values_.size(); block += stride * line.size()) {
      for (int64_t start = 0; start < stride; ++start) {
        if (start % lengths_[0] >= kept) continue;
        for (size_t at = 0; at < line.size(); ++at) line[at] = values_[block + start + at * stride];
        transforms_[level](line.data());
        for (size_t at = 0; at < line.size(); ++at) values_[block + start + at * stride] = line[at];
      }
    }
  }

  std::vector<int64_t> lengths_;
  std::vector<Transform> transforms_;
  std::vector<Complex> values_;
};

// Each result depends on all of its own entry. If no entry is left defined, that is reported at once.
device::Origins origins_of_results(device::CheckedMemory& memory, const Operand& from, const Operand& to) {
  if (memory.first_origin_in(from) == 0) return {};
  const auto [entries, distance] = from.steps.back();
  device::Origins origins;
  for (uint64_t entry = 0; entry < entries; ++entry) {
    Operand own = from;
    own.first += static_cast<int64_t>(entry) * distance;
    own.steps.pop_back();
    origins.insert(origins.end(), to.count() / entries, joined(memory.first_origin_in(own)));
  }
  if (std::ranges::count(origins, 0) != 0) return origins;
  memory.read(from);
  return {};
}

}  // namespace

void transform(device::CheckedMemory& memory, const Signal& from, const Signal& to, bool is_inverse) {
  const std::byte* input = memory.carry(from.operand);
  std::byte* output = memory.write(to.operand, origins_of_results(memory, from.operand, to.operand));
  const bool is_from_real = !is_complex(from.type);
  const bool is_to_real = !is_complex(to.type);
  // The inverse is the forward transform between two conjugations.
  const double sign = is_inverse ? -1 : 1;
  Grid grid(is_to_real ? to.operand : from.operand);
  // In place, one entry's results may land on a later entry's input.
  std::vector<std::byte> kept_input;
  if (const auto [begin, end] = from.operand.reach(); from.operand.pointer == to.operand.pointer) {
    kept_input.assign(input + begin, input + end);
    input = kept_input.data() - begin;
  }
  for (uint64_t entry = 0; entry < from.operand.steps.back().count; ++entry) {
    grid.for_each(from.operand, static_cast<int64_t>(entry), [&](Complex& value, int64_t offset) {
      const Number number = load(from.type, input + offset);
      value = {number.re, sign * number.im};
    });
    grid.transform(is_from_real, is_to_real);
    grid.for_each(to.operand, static_cast<int64_t>(entry), [&](const Complex& value, int64_t offset) {
      store(to.type, output + offset, {value.real(), sign * value.imag()});
    });
  }
}

}  // namespace warpcheck::math
