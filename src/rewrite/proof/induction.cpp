#include "rewrite/proof/induction.hpp"

#include <algorithm>

namespace warpcheck::rewrite {
namespace {

// No thread lives to take more turns.
const Wide kMostTurns = power_of_two(48);
// A ring of buffers is found to be one if it has at most about this many.
constexpr size_t kMostSamples = 8;

}  // namespace

Induction::Induction(Atoms& atoms, uint32_t first_own_atom, std::span<LoopRegister> registers,
                     const State& first, const State& second, bool hurries)
    : atoms_(atoms), first_(first), first_own_atom_(first_own_atom) {
  for (LoopRegister& history : registers) {
    Guess& guess = guesses_.emplace_back(Guess{&history});
    const Known& before = first.slots[history.slot];
    const Known& after = second.slots[history.slot];
    if (before == nullptr || after == nullptr || history.bits == 1) continue;
    guess.samples = {{before, first.facts}, {after, second.facts}};
    history.may_settle &= !hurries;
    const Form change = (after->form - before->form).wrapped(history.bits);
    if (history.may_step && !hurries && change.is_constant()) {
      guess.step = change.constant;
    } else {
      widen(guess);
    }
  }
}

void Induction::widen(Guess& guess) {
  LoopRegister& history = *guess.history;
  Spread& spread = guess.spread;
  const int zeros = spread.zeros;
  spread = Arithmetic(atoms_, nullptr).spread_of(guess.samples, history.bits);
  // A value that is halved at each turn would otherwise take a guess for each bit.
  if (guess.samples.size() > 2 && spread.range.low > 0) spread.range.low = 0;
  if (guess.samples.size() > 2)
    spread.zeros = spread.zeros < zeros && zeros != 64 ? 0 : std::min(spread.zeros, zeros);
  history.may_settle &= guess.samples.size() <= kMostSamples;
  if (!history.may_settle) spread.range = {0, power_of_two(history.bits)};
}

State Induction::turn_within(Wide last) {
  turn_ = atoms_.add({{0, last}});
  const Arithmetic math(atoms_, nullptr);
  State state = first_;
  for (const Guess& guess : guesses_) {
    Known& value = state.slots[guess.history->slot];
    value = guess.samples.empty() ? nullptr
            : guess.step ? math.make(value->form + Form::of_atom(turn_) * *guess.step, guess.history->bits)
                         : math.any_of(guess.spread, guess.history->bits);
  }
  return state;
}

State Induction::early_turn() { return turn_within(1); }

// A fact on the way back says when the next turn is taken. Shifted by a turn, it says when this one was.
void Induction::guess_limits(const State& after) {
  for (Facts facts = after.facts; facts != nullptr && facts != first_.facts; facts = facts->earlier) {
    Form form = facts->fact.form;
    if (facts->fact.is_only_nonzero) {
      // A count that runs down to 0 has at least one step left.
      if (form.factor_of(turn_) > 0) form = form * -1;
      form = form + form.factor_of(turn_);
    }
    const Wide slope = -form.factor_of(turn_);
    if (slope <= 0) continue;
    Form rest = form + Form::of_atom(turn_, slope) + slope;
    if (!rest.is_constant() && rest.terms.back().atom >= first_own_atom_) continue;
    // The first turn is taken whatever the fact says.
    rest = rest - std::min<Wide>(atoms_.lowest(rest, first_.facts), 0);
    if (rest.is_tame()) limits_.push_back({std::move(rest), slope});
  }
}

State Induction::any_turn() {
  Wide last = kMostTurns;
  for (const auto& [rest, slope] : limits_)
    last = std::min(last, floor_of(atoms_.highest(rest, first_.facts), slope));
  State state = turn_within(std::max<Wide>(last, 0));
  for (const auto& [rest, slope] : limits_)
    state.facts = atoms_.with(state.facts, {rest - Form::of_atom(turn_, slope)});
  return state;
}

bool Induction::is_kept(Guess& guess, const State& after) {
  const int bits = guess.history->bits;
  const Known& value = after.slots[guess.history->slot];
  if (guess.samples.empty()) return true;
  if (value == nullptr) {
    guess.samples.clear();
    return false;
  }
  if (guess.step) {
    const Form expected = guess.samples[0].value->form + (Form::of_atom(turn_) + 1) * *guess.step;
    if ((value->form - expected).wrapped(bits) == 0) return true;
    guess.step.reset();
    guess.history->may_step = false;
  } else {
    const Spread& spread = guess.spread;
    const std::optional<Form> left = Arithmetic(atoms_, nullptr).rest_of(value, spread, bits);
    const Form rest = left.value_or(0);
    const auto is_there = [&](const Term& term) { return rest.factor_of(term.atom) == 0; };
    const bool is_any = spread.range.high - spread.range.low >=
                        power_of_two(bits) - power_of_two(std::min(spread.zeros, bits - 1));
    if (left && std::ranges::all_of(spread.base.terms, is_there) && atoms_.zeros(rest) >= spread.zeros &&
        (is_any || spread.range.holds(atoms_.range(rest, after.facts))))
      return true;
    guess.samples.push_back({value, after.facts});
  }
  widen(guess);
  return false;
}

bool Induction::is_kept_by(const State& after) {
  bool is_all_kept = true;
  for (Guess& guess : guesses_) is_all_kept &= is_kept(guess, after);
  const size_t broken = std::erase_if(limits_, [&](const Limit& limit) {
    return atoms_.lowest(limit.rest - Form::of_atom(turn_, limit.slope) - limit.slope, after.facts) < 0;
  });
  return is_all_kept && broken == 0;
}

}  // namespace warpcheck::rewrite
