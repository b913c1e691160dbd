// The part of Arithmetic that concerns comparisons, and the facts that they give.
#include <algorithm>

#include "rewrite/proof/arithmetic.hpp"

namespace warpcheck::rewrite {
namespace {

// A long chain of conditions keeps only so many facts.
constexpr size_t kMostFactsOfValue = 12;

std::vector<Fact> both(std::vector<Fact> first, const std::vector<Fact>& second) {
  first.insert(first.end(), second.begin(), second.end());
  first.resize(std::min(first.size(), kMostFactsOfValue));
  return first;
}

bool is_zero(const Known& value) { return value->form == 0; }

}  // namespace

Known Arithmetic::condition(std::vector<Fact> if_set, std::vector<Fact> if_clear) const {
  const auto is_impossible = [&](const Fact& fact) {
    return fact.is_only_nonzero ? fact.form == 0 : atoms_.plain_range(fact.form).high < 0;
  };
  if (std::ranges::any_of(if_set, is_impossible)) return make(0, 1);
  if (std::ranges::any_of(if_clear, is_impossible))
    return std::make_shared<Value>(Value{1, 1, std::move(if_set)});
  return std::make_shared<Value>(Value{fresh({0, 1}), 1, std::move(if_set), std::move(if_clear)});
}

// The second is at least the first plus the gap.
std::vector<Fact> Arithmetic::facts_of_order(const Known& first, const Known& second, IntegerType type,
                                             int gap) const {
  const Form larger = exact(second, type);
  // Compilers test `0 <= i && i < n` with one unsigned comparison.
  const IntegerType as_signed{type.bits, true};
  if (type.is_signed || fitted(first->form.wrapped(type.bits), type) ||
      atoms_.highest(larger, facts_) >= power_of_two(type.bits - 1))
    return {{larger - exact(first, type) - gap}};
  const Form smaller = exact(first, as_signed);
  return {{smaller}, {larger - smaller - gap}};
}

Known Arithmetic::is_less(const Known& first, const Known& second, IntegerType type) const {
  return condition(facts_of_order(first, second, type, 1), facts_of_order(second, first, type, 0));
}

Known Arithmetic::differs(const Known& first, const Known& second, int bits) const {
  const Form difference = (first->form - second->form).wrapped(bits);
  std::vector<Fact> if_set{{difference, true}};
  std::vector<Fact> if_clear;
  if (!difference.is_tame()) return anything(1);
  if (Range{1 - power_of_two(bits), power_of_two(bits) - 1}.holds(atoms_.plain_range(difference)))
    if_clear = {{difference}, {difference * -1}};
  if (!is_zero(second) || (bits < 64 && first->ones >> bits != 0))
    return condition(std::move(if_set), std::move(if_clear));
  return condition(both(if_set, first->if_set), both(if_clear, first->if_clear));
}

Known Arithmetic::negation(const Known& condition) const {
  const Form opposite = condition->form.is_constant() ? Form(is_zero(condition) ? 1 : 0) : fresh({0, 1});
  return std::make_shared<Value>(Value{opposite, 1, condition->if_clear, condition->if_set});
}

Known Arithmetic::conjunction(const Known& first, const Known& second) const {
  if (is_zero(first)) return first;
  if (is_zero(second)) return second;
  Value value{1, 1, both(first->if_set, second->if_set)};
  if (!first->form.is_constant() || !second->form.is_constant()) value.form = fresh({0, 1});
  if (first->form.is_constant()) value.if_clear = second->if_clear;
  if (second->form.is_constant()) value.if_clear = first->if_clear;
  return std::make_shared<Value>(std::move(value));
}

std::optional<Facts> Arithmetic::assuming(const Known& condition, bool is_set) const {
  if (condition->form.is_constant() && is_zero(condition) == is_set) return std::nullopt;
  Facts facts = facts_;
  for (const Fact& fact : is_set ? condition->if_set : condition->if_clear) facts = atoms_.with(facts, fact);
  return facts;
}

Known Arithmetic::chosen(const Known& condition, const Known& if_set, const Known& if_clear, int bits) const {
  const std::optional<Facts> set = assuming(condition, true);
  const std::optional<Facts> clear = assuming(condition, false);
  if (!set || !clear) return set ? if_set : if_clear;
  if (bits == 1) return anything(1);
  Value value = *any_of(spread_of({{{if_set, *set}, {if_clear, *clear}}}, bits), bits);
  value.ones &= if_set->ones | if_clear->ones;
  if (is_zero(if_clear)) value.if_set = both(condition->if_set, if_set->if_set);
  if (is_zero(if_set)) value.if_set = both(condition->if_clear, if_clear->if_set);
  return std::make_shared<Value>(std::move(value));
}

}  // namespace warpcheck::rewrite
