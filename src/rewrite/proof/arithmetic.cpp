// Values, their conversions, and sums, products and quotients.
#include "rewrite/proof/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

namespace warpcheck::rewrite {
namespace {

uint64_t low_bits(int bits) { return bits >= 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1; }

// The multiples of the divisor in a form, divided by it, and the rest.
std::pair<Form, Form> split_by(const Form& form, Wide divisor) {
  std::pair<Form, Form> parts{0, form.constant};
  for (const auto& [atom, factor] : form.terms) {
    factor % divisor == 0 ? parts.first.terms.push_back({atom, factor / divisor})
                          : parts.second.terms.push_back({atom, factor});
  }
  return parts;
}

bool is_small(const Range& range) { return Range::of_type(62, true).holds(range); }

}  // namespace

Form Arithmetic::fresh(Range range, int zeros) const {
  const Wide step = power_of_two(std::min(zeros, 32));
  const Range steps{-floor_of(-range.low, step), floor_of(range.high, step)};
  // A path that cannot be taken may have an empty range.
  if (steps.low >= steps.high) return steps.low * step;
  return Form::of_atom(atoms_.add({steps}), step);
}

Known Arithmetic::make(const Form& form, int bits, uint64_t ones) const {
  Value value{form.wrapped(bits), ones & low_bits(bits)};
  if (!value.form.is_tame()) {
    const Term* root = atoms_.root_in(value.form);
    value.form = (root != nullptr ? Form::of_atom(root->atom) : 0) + fresh(Range::of_type(bits, true));
  }
  value.ones &= ~low_bits(atoms_.zeros(value.form));
  const Range range = atoms_.plain_range(value.form);
  if (value.form.is_constant()) {
    value.ones = static_cast<uint64_t>(range.low) & low_bits(bits);
  } else if (Range::of_type(bits, false).holds(range)) {
    value.ones &= low_bits(std::bit_width(static_cast<uint64_t>(range.high)));
  }
  return std::make_shared<Value>(std::move(value));
}

Known Arithmetic::within(Range range, int bits, int zeros) const { return any_of({0, range, zeros}, bits); }

Known Arithmetic::anything(int bits) const { return within(Range::of_type(bits, bits > 1), bits); }

Known Arithmetic::with_ones(uint64_t ones, int bits) const {
  ones &= low_bits(bits);
  const Range range = ones >> (bits - 1) != 0 ? Range::of_type(bits, true) : Range{0, ones};
  return make(fresh(range, std::countr_zero(ones)), bits, ones);
}

Known Arithmetic::any_of(const Spread& spread, int bits) const {
  Form base = spread.base;
  if (!spread.pointers.empty()) {
    Atom choice{.range = atoms_[spread.pointers[0]].range,
                .root = {Root::Kind::choice},
                .choices = spread.pointers,
                .zeros = 64};
    for (const uint32_t pointer : spread.pointers) {
      choice.range = choice.range.joined(atoms_[pointer].range);
      choice.zeros = std::min(choice.zeros, atoms_[pointer].zeros);
    }
    base = base + Form::of_atom(atoms_.add(std::move(choice)));
  }
  const bool wraps = spread.range.high - spread.range.low >= power_of_two(bits);
  if (wraps) return make(base + fresh(Range::of_type(bits, true), std::min(spread.zeros, bits - 1)), bits);
  const Wide turns =
      floor_of(spread.range.low + power_of_two(bits - 1), power_of_two(bits)) * power_of_two(bits);
  return make(base + fresh({spread.range.low - turns, spread.range.high - turns}, spread.zeros), bits);
}

std::optional<Form> Arithmetic::rest_of(const Known& value, const Spread& spread, int bits) const {
  Form rest = (value->form - spread.base).wrapped(bits);
  if (spread.pointers.empty()) return rest;
  const std::vector<uint32_t> own = atoms_.pointers_in(rest);
  if (own.empty() || !std::ranges::includes(spread.pointers, own)) return std::nullopt;
  return rest - Form::of_atom(atoms_.root_in(rest)->atom);
}

Spread Arithmetic::spread_of(std::span<const Sample> samples, int bits) const {
  Spread spread;
  for (const Term& term : samples[0].value->form.terms) {
    const auto has_it = [&](const Sample& sample) {
      return sample.value->form.factor_of(term.atom) == term.factor;
    };
    if (std::ranges::all_of(samples, has_it)) spread.base.terms.push_back(term);
  }
  std::set<uint32_t> pointers;
  const bool has_pointers = std::ranges::all_of(samples, [&](const Sample& sample) {
    const std::vector<uint32_t> own = atoms_.pointers_in((sample.value->form - spread.base).wrapped(bits));
    pointers.insert(own.begin(), own.end());
    return !own.empty();
  });
  if (has_pointers) spread.pointers.assign(pointers.begin(), pointers.end());
  for (const Sample& sample : samples) {
    const Form rest = rest_of(sample.value, spread, bits).value_or(0);
    const Range range = atoms_.range(rest, sample.facts);
    spread.range = &sample == samples.data() ? range : spread.range.joined(range);
    spread.zeros = std::min(spread.zeros, atoms_.zeros(rest));
  }
  return spread;
}

std::optional<Form> Arithmetic::fitted(const Form& form, IntegerType type) const {
  const Range allowed = Range::of_type(type.bits, type.is_signed);
  const Wide size = power_of_two(type.bits);
  for (const bool uses_facts : {false, true}) {
    const Range range = uses_facts ? atoms_.range(form, facts_) : atoms_.plain_range(form);
    const Wide excess = floor_of(range.low - allowed.low, size) * size;
    if (range.high - excess > allowed.high) continue;
    if (Form shifted = form - excess; shifted.is_tame()) return shifted;
  }
  return std::nullopt;
}

Form Arithmetic::exact(const Known& value, IntegerType type) const {
  const Form form = value->form.wrapped(type.bits);
  if (std::optional<Form> fitting = fitted(form, type)) return std::move(*fitting);
  const uint64_t ones = value->ones & low_bits(type.bits);
  const bool is_natural = ones >> (type.bits - 1) == 0;
  type.is_signed |= is_natural;
  const auto read = std::ranges::find(value->readings, type, &std::pair<IntegerType, Form>::first);
  if (read != value->readings.end()) return read->second;
  const Range range = is_natural ? Range{0, ones} : Range::of_type(type.bits, type.is_signed);
  return value->readings.emplace_back(type, fresh(range, std::countr_zero(ones))).second;
}

Known Arithmetic::converted(const Known& value, IntegerType from, int bits) const {
  const uint64_t ones = value->ones & low_bits(from.bits);
  const bool may_extend = from.is_signed && ones >> (from.bits - 1) != 0;
  return make(bits <= from.bits ? value->form : exact(value, from), bits,
              ones | (may_extend ? ~low_bits(from.bits) : 0));
}

Known Arithmetic::sum(const Known& first, const Known& second, int bits) const {
  const bool carries = (first->ones & second->ones) != 0;
  return make(first->form + second->form, bits, carries ? UINT64_MAX : first->ones | second->ones);
}

Known Arithmetic::product(const Known& first, const Known& second, IntegerType type, int bits) const {
  if (first->form.is_constant() && !second->form.is_constant()) return product(second, first, type, bits);
  const Form left = bits > type.bits ? exact(first, type) : first->form;
  const Form right = bits > type.bits ? exact(second, type) : second->form;
  if (right.is_constant()) {
    const auto factor = static_cast<uint64_t>(right.constant);
    const bool shifts = bits == type.bits && std::has_single_bit(factor);
    return make(left * right.constant, bits, shifts ? first->ones * factor : UINT64_MAX);
  }
  const Range one = atoms_.range(left, facts_);
  const Range other = atoms_.range(right, facts_);
  const int zeros = atoms_.zeros(left) + atoms_.zeros(right);
  if (!is_small(one) || !is_small(other)) return with_ones(~low_bits(zeros), bits);
  const auto [low, high] =
      std::minmax({one.low * other.low, one.low * other.high, one.high * other.low, one.high * other.high});
  return within({low, high}, bits, zeros);
}

Known Arithmetic::high_product(const Known& first, const Known& second, IntegerType type) const {
  if (type.bits == 64) return anything(64);
  const Known whole = product(first, second, type, 64);
  return make(floor_quotient(exact(whole, {64, type.is_signed}), power_of_two(type.bits)), type.bits);
}

Form Arithmetic::floor_quotient(const Form& dividend, Wide divisor) const {
  auto [whole, rest] = split_by(dividend, divisor);
  Range range = atoms_.range(rest, facts_);
  // Where the two parts cancel, as in a remainder, apart they would seem to range widely.
  if (!whole.is_constant() && !rest.is_constant()) {
    const Range together = atoms_.range(dividend, facts_);
    if (together.high - together.low < range.high - range.low)
      std::tie(whole, rest, range) = std::tuple(Form(), dividend, together);
  }
  const Range quotients{floor_of(range.low, divisor), floor_of(range.high, divisor)};
  if (!Range::of_type(65, true).holds(quotients)) return whole + fresh(Range::of_type(64, true));
  const Form quotient = fresh(quotients);
  const Form left_over = rest - quotient * divisor;
  if (!quotient.is_constant() && left_over.is_tame())
    atoms_[quotient.terms[0].atom].definition = {left_over, Form(divisor - 1) - left_over};
  return whole + quotient;
}

Form Arithmetic::floor_remainder(const Form& dividend, Wide divisor) const {
  const Form rest = split_by(dividend, divisor).second;
  const Range range = atoms_.range(rest, facts_);
  const Wide quotient = floor_of(range.low, divisor);
  if (quotient == floor_of(range.high, divisor)) return rest - quotient * divisor;
  return fresh({0, divisor - 1}, std::min(atoms_.zeros(rest), trailing_zeros(divisor)));
}

Known Arithmetic::quotient(const Known& dividend, const Known& divisor, IntegerType type) const {
  const Form above = exact(dividend, type);
  const Form below = exact(divisor, type);
  const Range top = atoms_.range(above, facts_);
  const Range bottom = atoms_.range(below, facts_);
  if (top.low < 0 || bottom.low <= 0) return anything(type.bits);
  if (bottom.low == bottom.high) return make(floor_quotient(above, bottom.low), type.bits);
  return within({top.low / bottom.high, top.high / bottom.low}, type.bits);
}

Known Arithmetic::remainder(const Known& dividend, const Known& divisor, IntegerType type) const {
  const Form above = exact(dividend, type);
  const Form below = exact(divisor, type);
  const Range top = atoms_.range(above, facts_);
  const Range bottom = atoms_.range(below, facts_);
  if (bottom.low <= 0) return anything(type.bits);
  if (top.low < 0)
    return within({1 - bottom.high, bottom.high - 1}, type.bits,
                  std::min(atoms_.zeros(above), atoms_.zeros(below)));
  if (bottom.low == bottom.high) return make(floor_remainder(above, bottom.low), type.bits);
  const Form rest = fresh({0, std::min(top.high, bottom.high - 1)});
  if (!rest.is_constant()) atoms_[rest.terms[0].atom].definition = {below - rest - 1};
  return make(rest, type.bits);
}

Known Arithmetic::extreme(const Known& first, const Known& second, IntegerType type, bool is_least) const {
  // A maximum is the minimum of the negated numbers, negated.
  const int sign = is_least ? 1 : -1;
  const Form one = exact(first, type) * sign;
  const Form other = exact(second, type) * sign;
  const Range difference = atoms_.range(one - other, facts_);
  if (difference.high <= 0) return first;
  if (difference.low >= 0) return second;
  const Range left = atoms_.range(one, facts_);
  const Range right = atoms_.range(other, facts_);
  const Form least = fresh({std::min(left.low, right.low), std::min(left.high, right.high)});
  if (!least.is_constant()) atoms_[least.terms[0].atom].definition = {one - least, other - least};
  return make(least * sign, type.bits);
}

Known Arithmetic::shifted_left(const Known& value, const Known& count, int bits) const {
  const Range counts = atoms_.range(exact(count, {32, false}), facts_);
  if (counts.low >= bits) return make(0, bits);
  if (counts.low < 0 || counts.high >= bits) return anything(bits);
  const Range factors{power_of_two(static_cast<int>(counts.low)),
                      power_of_two(static_cast<int>(counts.high))};
  return product(value, within(factors, bits, static_cast<int>(counts.low)), {bits}, bits);
}

Known Arithmetic::shifted_right(const Known& value, const Known& count, IntegerType type) const {
  const Form number = exact(value, type);
  const Form amount = exact(count, {32, false});
  if (!amount.is_constant()) {
    const Range range = atoms_.range(number, facts_);
    return within({std::min<Wide>(range.low, 0), std::max<Wide>(range.high, 0)}, type.bits);
  }
  const int places = static_cast<int>(std::min<Wide>(amount.constant, type.bits));
  const uint64_t ones = value->ones & low_bits(type.bits);
  const bool may_extend = places == 64 || (type.is_signed && ones >> (type.bits - 1) != 0);
  return make(floor_quotient(number, power_of_two(places)), type.bits,
              may_extend ? UINT64_MAX : ones >> places);
}

// A pointer stays in the form, since rounding moves it by little.
Form Arithmetic::rounded_down(const Form& form, int zeros) const {
  if (atoms_.zeros(form) >= zeros) return form;
  const Wide step = power_of_two(zeros);
  const Term* root = atoms_.root_in(form);
  if (root == nullptr) return floor_quotient(form, step) * step;
  const Form pointer = Form::of_atom(root->atom);
  return atoms_.zeros(pointer) >= zeros ? pointer + floor_quotient(form - pointer, step) * step
                                        : form - fresh({0, step - 1});
}

Known Arithmetic::masked(const Known& first, const Known& second, int bits) const {
  if (first->form.is_constant() && !second->form.is_constant()) return masked(second, first, bits);
  const uint64_t ones = first->ones & second->ones & low_bits(bits);
  if (ones == 0 || (first->form.is_constant() && second->form.is_constant())) return make(ones, bits);
  if (!second->form.is_constant()) return with_ones(ones, bits);
  const int begin = std::countr_zero(ones);
  const int end = std::bit_width(ones);
  const uint64_t cleared = first->ones & ~second->ones & low_bits(bits);
  if ((cleared & low_bits(end) & ~low_bits(begin)) != 0) return with_ones(ones, bits);
  const bool clears_top = (cleared & ~low_bits(end)) != 0;
  const Form low = clears_top ? floor_remainder(first->form, power_of_two(end)) : first->form;
  return make((cleared & low_bits(begin)) != 0 ? rounded_down(low, begin) : low, bits, ones);
}

Known Arithmetic::mixed(const Known& first, const Known& second, int bits) const {
  if ((first->ones & second->ones) == 0) return sum(first, second, bits);
  if (first->ones < second->ones) return mixed(second, first, bits);
  // The bits above those of the second stay as they are.
  const int changed = std::bit_width(second->ones);
  const uint64_t ones = first->ones | second->ones;
  if (changed >= 32 || first->ones >> changed == 0) return with_ones(ones, bits);
  return make(rounded_down(first->form, changed) + with_ones(ones & low_bits(changed), 64)->form, bits, ones);
}

}  // namespace warpcheck::rewrite
