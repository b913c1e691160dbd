#include "detect/operand.hpp"

namespace warpcheck::detect {
namespace {

// The first and the last column that have an element in the band.
std::pair<int64_t, int64_t> columns_in_band(const Operand& operand, const Operand::Band& band) {
  const auto rows = static_cast<int64_t>(operand.steps[0].count);
  const auto columns = static_cast<int64_t>(operand.steps[1].count);
  return {std::max<int64_t>(0, -band.below), std::min(columns - 1, rows - 1 + band.above)};
}

}  // namespace

uint64_t Operand::count() const {
  uint64_t product = 1;
  for (const Step& step : steps) {
    if (__builtin_mul_overflow(product, step.count, &product)) product = UINT64_MAX;
  }
  return product;
}

bool Operand::empty() const {
  if (count() == 0 || !band) return count() == 0;
  const auto [left, right] = columns_in_band(*this, *band);
  return left > right || band->below < -band->above;
}

Operand::Reach Operand::reach() const {
  __extension__ using Wide = __int128;
  if (empty()) return {};
  const auto cut = [](Wide value) { return std::clamp(value, -(Wide{1} << 61), Wide{1} << 61); };
  Wide low = first;
  Wide high = first;
  if (band) {
    const auto [left, right] = columns_in_band(*this, *band);
    const Wide top = std::max<int64_t>(0, left - band->above);
    const Wide bottom = std::min<Wide>(steps[0].count - 1, right + band->below);
    low += cut(top * steps[0].stride + Wide{left} * steps[1].stride);
    high += cut(bottom * steps[0].stride + Wide{right} * steps[1].stride);
  }
  for (size_t level = band ? 2 : 0; level < steps.size(); ++level)
    (steps[level].stride < 0 ? low : high) += cut(Wide{steps[level].count - 1} * steps[level].stride);
  return {static_cast<int64_t>(cut(low * element_size)),
          static_cast<int64_t>(cut((high + 1) * element_size))};
}

Operand Operand::simplified() const {
  if (band || empty()) return *this;
  std::vector<Step> sorted;
  Operand simple{.pointer = pointer, .element_size = element_size, .first = first};
  for (const auto& [count, stride] : steps) {
    if (stride < 0) simple.first += static_cast<int64_t>(count - 1) * stride;
    if (count > 1 && stride != 0) sorted.push_back({count, std::abs(stride)});
  }
  std::ranges::sort(sorted, {}, &Step::stride);
  for (const Step& step : sorted) {
    Step* inner = simple.steps.empty() ? nullptr : &simple.steps.back();
    if (inner != nullptr && step.stride == inner->stride * static_cast<int64_t>(inner->count)) {
      inner->count *= step.count;
    } else {
      simple.steps.push_back(step);
    }
  }
  return simple;
}

}  // namespace warpcheck::detect
