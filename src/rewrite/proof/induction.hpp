// What holds at the start of every turn of a loop. It is guessed from the first turns, and weakened until one
// more turn keeps it. So only that last test has to be right.
#pragma once

#include "rewrite/proof/arithmetic.hpp"

namespace warpcheck::rewrite {

// What is known at one point of the code.
struct State {
  std::vector<Known> slots;  // Null where nothing is known.
  Facts facts;
};

// A register that the loop writes. Its history outlasts one visit, since an inner loop is visited many times.
struct LoopRegister {
  uint32_t slot = 0;
  int bits = 0;
  bool may_step = true;    // It has not been seen to change by anything but a constant.
  bool may_settle = true;  // It has not been seen to outgrow every range that was tried.
};

class Induction {
 public:
  // `second` is the state after the first turn, which made the atoms from `first_own_atom` on. In a hurry, no
  // range is kept.
  Induction(Atoms& atoms, uint32_t first_own_atom, std::span<LoopRegister> registers, const State& first,
            const State& second, bool hurries);

  // The state at the start of the first or the second turn, from whose end the loop's limits are guessed.
  State early_turn();
  void guess_limits(const State& after_early_turn);

  State any_turn();
  // Whether the state after the latest `any_turn` is one that it stood for. If not, the next is weaker.
  bool is_kept_by(const State& after);

 private:
  struct Guess {
    LoopRegister* history;
    std::optional<Wide> step;
    std::vector<Sample> samples;  // None once nothing is known of it.
    Spread spread;
  };
  // `rest - slope * turn` is at least 0.
  struct Limit {
    Form rest;
    Wide slope;
  };

  State turn_within(Wide last);
  bool is_kept(Guess& guess, const State& after);
  void widen(Guess& guess);

  Atoms& atoms_;
  const State& first_;
  const uint32_t first_own_atom_;
  std::vector<Guess> guesses_;
  std::vector<Limit> limits_;
  uint32_t turn_ = 0;  // The atom that counts turns.
};

}  // namespace warpcheck::rewrite
