#include "ptx/conditions_of_use.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "ptx/analysis/control_flow.hpp"
#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {
namespace {

constexpr size_t kLongestWayToSelect = 64;
constexpr size_t kLongestWayToBranch = 1024;
constexpr size_t kMostSteps = 16;

bool is_weak_load(const Instruction& instruction) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {".param", ".local", ".const", ".volatile", ".relaxed", ".acquire", ".mmio"});
  return opcode_of(instruction) == "ld" && std::ranges::none_of(kOthers, [&](std::string_view modifier) {
           return instruction.mnemonic.find(modifier) != std::string::npos;
         });
}

// Whether its only effect is on the registers that it names, in its own thread.
bool only_computes(const Instruction& instruction) {
  constexpr auto kOpcodes = std::to_array<std::string_view>(
      {"abs", "add", "and", "bfe", "bfi", "cvt",  "ex2",  "fma",  "lg2", "mad", "max",  "min", "mov",
       "mul", "neg", "not", "or",  "rcp", "prmt", "selp", "setp", "shl", "shr", "sqrt", "sub", "xor"});
  return std::ranges::count(kOpcodes, opcode_of(instruction)) != 0 &&
         instruction.mnemonic.find(".cc") == std::string::npos;
}

struct LoopMarks {
  explicit LoopMarks(const Body& body) : is_head(body.instructions.size()), is_inside(is_head) {
    uint32_t lowest_target = UINT32_MAX;
    for (auto at = static_cast<uint32_t>(body.instructions.size()); at-- > 0;) {
      for (const Operand& operand : body.instructions[at].operands) {
        for_each_part(operand, Operand::Kind::label, [&](const Operand& label) {
          if (label.index <= at) is_head[label.index] = true;
          lowest_target = std::min(lowest_target, label.index);
        });
      }
      is_inside[at] = lowest_target <= at;
    }
  }

  // Both are by instruction.
  std::vector<bool> is_head;
  std::vector<bool> is_inside;
};

struct ConditionOfUse {
  Operand predicate;
  std::vector<uint32_t> steps;  // The instructions after the load that work it out, in order.
};

// Walks from a load along the only path that there is, and keeps the registers that depend on it.
class DiscardSearch {
 public:
  DiscardSearch(const Body& body, const DefUse& def_use, const LoopMarks& loops)
      : body_(body), def_use_(def_use), loops_(loops) {}

  std::optional<ConditionOfUse> from(uint32_t load) && {
    add_results_of(body_.instructions[load]);
    for (uint32_t at = load + 1;
         at < body_.instructions.size() && !loops_.is_head[at] && path_.size() < kLongestWayToSelect; ++at) {
      const Instruction& next = body_.instructions[at];
      path_.push_back(at);
      if (is_branch(next)) {
        if (next.guard || next.operands.empty()) break;
        const Operand& target = next.operands[0];
        if (target.kind != Operand::Kind::label || target.index <= at) break;
        at = target.index - 1;
      } else if (reads_dependent(next)) {
        if (!only_computes(next)) break;
        if (!discards(next)) {
          add_results_of(next);
        } else if (std::ranges::all_of(dependent_,
                                       [&](uint32_t reg) { return has_no_further_use(reg, at); })) {
          return condition_;
        }
      }
    }
    return std::nullopt;
  }

 private:
  void add_results_of(const Instruction& instruction) {
    for_each_definition(instruction, [&](const Operand& reg) { dependent_.push_back(reg.index); });
  }

  bool is_dependent(const Operand& operand) const {
    return operand.kind == Operand::Kind::reg && std::ranges::count(dependent_, operand.index) != 0;
  }

  bool reads_dependent(const Instruction& instruction) const {
    bool reads = false;
    for_each_use(instruction, [&](const Operand& reg) { reads = reads || is_dependent(reg); });
    return reads;
  }

  // The first select that can do so sets the condition, and any others must share it.
  bool discards(const Instruction& select) {
    if (opcode_of(select) != "selp" || select.guard || select.operands.size() != 4) return false;
    Operand predicate = select.operands[3];
    if (predicate.kind != Operand::Kind::reg || is_dependent(predicate) ||
        is_dependent(select.operands[1]) == is_dependent(select.operands[2]))
      return false;
    if (is_dependent(select.operands[2])) predicate.negated = !predicate.negated;
    const std::optional<std::vector<uint32_t>> steps = steps_to(predicate.index);
    if (!steps) return false;
    if (!condition_) condition_ = {predicate, *steps};
    return condition_->predicate.index == predicate.index &&
           condition_->predicate.negated == predicate.negated && condition_->steps == *steps;
  }

  // Empty if the path so far computes the predicate from something that is not known before the load.
  std::optional<std::vector<uint32_t>> steps_to(uint32_t predicate) const {
    std::vector<uint32_t> needed{predicate};
    std::vector<uint32_t> steps;
    for (auto at = path_.rbegin() + 1; at != path_.rend(); ++at) {
      const Instruction& step = body_.instructions[*at];
      size_t supplied = 0;
      for_each_definition(step, [&](const Operand& reg) { supplied += std::erase(needed, reg.index); });
      if (supplied == 0) continue;
      if (step.guard || !only_computes(step) || reads_dependent(step)) return std::nullopt;
      for_each_use(step, [&](const Operand& reg) { needed.push_back(reg.index); });
      steps.insert(steps.begin(), *at);
    }
    return steps;
  }

  // A register with several definitions has uses on other paths too. Those that lie behind cannot get this
  // value, except round a loop.
  bool has_no_further_use(uint32_t reg, uint32_t at) const {
    const std::span<const uint32_t> uses = def_use_.uses(reg);
    if (def_use_.definitions(reg).size() == 1)
      return std::ranges::all_of(uses, [&](uint32_t use) { return std::ranges::binary_search(path_, use); });
    return (uses.empty() || uses.back() <= at) && !loops_.is_inside[at];
  }

  const Body& body_;
  const DefUse& def_use_;
  const LoopMarks& loops_;
  std::vector<uint32_t> path_;
  std::vector<uint32_t> dependent_;
  std::optional<ConditionOfUse> condition_;
};

// Looks for a branch after a load that jumps over every use of the loaded value.
class SkipSearch {
 public:
  SkipSearch(const Body& body, const DefUse& def_use, const LoopMarks& loops)
      : body_(body), def_use_(def_use), loops_(loops), sources_(body.instructions.size() + 1) {
    for (uint32_t at = 0; at < body.instructions.size(); ++at) {
      for (const Operand& operand : body.instructions[at].operands)
        for_each_part(operand, Operand::Kind::label,
                      [&](const Operand& label) { sources_[label.index].add(at); });
    }
  }

  std::optional<ConditionOfUse> from(uint32_t load) const {
    const std::optional<Hull> uses = final_uses_of(load);
    if (!uses || uses->first <= load || uses->first - load > kLongestWayToBranch) return std::nullopt;
    std::optional<ConditionOfUse> innermost;
    for (uint32_t at = load + 1; at < uses->first && !loops_.is_head[at]; ++at) {
      const std::optional<Operand> entering = condition_to_reach(at, *uses);
      if (!entering) continue;
      ConditionOfUse condition{*entering, {}};
      if (!add_steps_to(entering->index, {load, at}, condition.steps)) continue;
      std::ranges::sort(condition.steps);
      innermost = std::move(condition);
    }
    return innermost;
  }

 private:
  // Of some instructions.
  struct Hull {
    void add(uint32_t at) { *this = {std::min(first, at), std::max(last, at)}; }
    bool holds(uint32_t at) const { return first <= at && at <= last; }

    uint32_t first = UINT32_MAX;
    uint32_t last = 0;
  };

  bool has_own_results(const Instruction& instruction) const {
    bool are_own = true;
    for_each_definition(instruction,
                        [&](const Operand& reg) { are_own &= def_use_.definitions(reg.index).size() == 1; });
    return are_own;
  }

  // Those that do more with the value than compute another from it.
  std::optional<Hull> final_uses_of(uint32_t load) const {
    if (!has_own_results(body_.instructions[load])) return std::nullopt;
    Hull uses;
    std::vector<uint32_t> carriers{load};
    for (size_t next = 0; next < carriers.size(); ++next) {
      for_each_definition(body_.instructions[carriers[next]], [&](const Operand& reg) {
        for (const uint32_t use : def_use_.uses(reg.index)) {
          const Instruction& user = body_.instructions[use];
          if (carriers.size() == kMostSteps || !only_computes(user) || !has_own_results(user)) {
            uses.add(use);
          } else if (std::ranges::count(carriers, use) == 0) {
            carriers.push_back(use);
          }
        }
      });
    }
    return uses;
  }

  std::optional<uint32_t> target_of(uint32_t at) const {
    const Instruction& branch = body_.instructions[at];
    if (opcode_of(branch) != "bra" || branch.operands.empty() ||
        branch.operands[0].kind != Operand::Kind::label)
      return std::nullopt;
    return branch.operands[0].index;
  }

  // The predicate without which the branch at `at` keeps a thread from all of the uses. It either jumps over
  // them, or over a second branch that does.
  std::optional<Operand> condition_to_reach(uint32_t at, Hull uses) const {
    std::optional<Operand> predicate = body_.instructions[at].guard;
    std::optional<uint32_t> end = predicate ? target_of(at) : std::nullopt;
    if (!predicate || !end || predicate->kind != Operand::Kind::reg) return std::nullopt;
    if (*end == at + 2 && !body_.instructions[at + 1].guard && target_of(at + 1)) {
      end = target_of(at + 1);
    } else {
      predicate->negated = !predicate->negated;
    }
    if (!end || *end <= uses.last || *end - at > kLongestWayToBranch) return std::nullopt;
    for (uint32_t inside = at + 1; inside < *end; ++inside) {
      if (sources_[inside].first < at || sources_[inside].last >= *end) return std::nullopt;
    }
    return predicate;
  }

  // False unless the register's value at the end of the way can be worked out at its start.
  bool add_steps_to(uint32_t reg, Hull way, std::vector<uint32_t>& steps) const {
    const std::span<const uint32_t> definitions = def_use_.definitions(reg);
    if (std::ranges::none_of(definitions, [&](uint32_t at) { return way.holds(at); })) return true;
    const Instruction& step = body_.instructions[definitions[0]];
    if (definitions.size() != 1 || step.guard || !only_computes(step) || steps.size() == kMostSteps)
      return false;
    if (std::ranges::count(steps, definitions[0]) != 0) return true;
    steps.push_back(definitions[0]);
    bool is_known = true;
    for_each_use(
        step, [&](const Operand& source) { is_known = is_known && add_steps_to(source.index, way, steps); });
    return is_known;
  }

  const Body& body_;
  const DefUse& def_use_;
  const LoopMarks& loops_;
  std::vector<Hull> sources_;  // For each instruction, the branches that lead to it.
};

// The copies of the steps write registers of their own, so that they disturb nothing.
void append_with_condition(std::vector<Instruction>& rewritten, Instruction load, ConditionOfUse condition,
                           Body& body) {
  std::map<uint32_t, uint32_t> renamed;
  const auto rename = [&](Operand& reg) {
    if (const auto found = renamed.find(reg.index); found != renamed.end()) reg.index = found->second;
  };
  for (const uint32_t index : condition.steps) {
    Instruction& copy = rewritten.emplace_back(body.instructions[index]);
    copy.location = load.location;
    for (Operand& source : std::span(copy.operands).subspan(1))
      for_each_part(source, Operand::Kind::reg, rename);
    for_each_part(copy.operands[0], Operand::Kind::reg, [&](Operand& result) {
      body.registers.push_back(body.registers[result.index]);
      result.index = renamed[result.index] = static_cast<uint32_t>(body.registers.size() - 1);
    });
  }
  rename(condition.predicate);
  load.operands.push_back(condition.predicate);
  rewritten.push_back(std::move(load));
}

}  // namespace

bool has_condition_of_use(const Instruction& load, const Body& body) {
  return load.operands.size() > 2 && load.operands.back().kind == Operand::Kind::reg &&
         body.registers[load.operands.back().index] == Type::pred;
}

void add_conditions_of_use(Body& body) {
  const DefUse def_use(body);
  const LoopMarks loops(body);
  const SkipSearch skips(body, def_use, loops);
  std::map<uint32_t, ConditionOfUse> by_load;
  for (uint32_t at = 0; at < body.instructions.size(); ++at) {
    if (!is_weak_load(body.instructions[at])) continue;
    std::optional<ConditionOfUse> condition = DiscardSearch(body, def_use, loops).from(at);
    if (!condition) condition = skips.from(at);
    if (condition) by_load.emplace(at, std::move(*condition));
  }
  if (by_load.empty()) return;

  std::vector<Instruction> rewritten;
  std::vector<uint32_t> new_index;
  for (uint32_t at = 0; at < body.instructions.size(); ++at) {
    new_index.push_back(rewritten.size());
    if (const auto found = by_load.find(at); found != by_load.end()) {
      append_with_condition(rewritten, std::move(body.instructions[at]), found->second, body);
    } else {
      rewritten.push_back(std::move(body.instructions[at]));
    }
  }
  new_index.push_back(rewritten.size());
  body.instructions = std::move(rewritten);
  move_labels(body, new_index);
}

}  // namespace warpcheck::ptx
