// An abstract interpreter. It walks a routine's blocks in order, with a linear form for each register and the
// facts that the branches so far have established.
#include "rewrite/proof/proof.hpp"

#include <algorithm>

#include "rewrite/proof/induction.hpp"
#include "rewrite/proof/semantics.hpp"
#include "rewrite/proof/slice.hpp"

namespace warpcheck::rewrite {
namespace {

// Past the first number of steps, loops are no longer studied. Past the second, nothing is proved.
constexpr uint64_t kPatientSteps = 150'000;
constexpr uint64_t kMostSteps = 1'000'000;

struct Unprovable {};

int64_t clamped(Wide number) { return static_cast<int64_t>(std::clamp<Wide>(number, INT64_MIN, INT64_MAX)); }

class Prover {
 public:
  Prover(const KernelCode& code, const Routine& routine, const LaunchShape& shape, Proof& proof)
      : code_(code),
        routine_(routine),
        proof_(proof),
        slice_(code, routine),
        semantics_(code, routine, shape, atoms_, proof.premises),
        steady_(routine.body.registers.size()),
        position_(routine.graph.blocks().size()) {
    for (uint32_t at = 0; at < order().size(); ++at) position_[order()[at]] = at;
    for (const ptx::Loop& loop : routine.loops.loops())
      loops_[loop.begin] = {&loop, registers_written_in(loop)};
  }

  void run() try {
    // A loop with a second way in has no first turn to reason from.
    for (const ptx::Loop& loop : routine_.loops.loops()) {
      if (has_side_entry(loop)) throw Unprovable();
    }
    Edges edges{{0, {State{std::vector<Known>(slice_.register_in_slot.size())}}}};
    walk(edges, 0, order().size());
    for (const auto& [index, visit] : visits_) proof_.sites[index] = conclude(code_.sites()[index], visit);
  } catch (const Unprovable&) {
    for (uint32_t index = routine_.first_site; index < routine_.end_site; ++index)
      proof_.sites[index].is_reached = true;
  }

 private:
  // The states that are on their way to each position in the order.
  using Edges = std::map<uint32_t, std::vector<State>>;

  struct LoopFacts {
    const ptx::Loop* loop = nullptr;
    std::vector<LoopRegister> registers;
  };
  // The last visit to a site is the one that stands for all of its turns.
  struct Visit {
    Form address;
    int bits = 0;  // Of the address.
    Form length;
    Facts facts;
  };

  const std::vector<uint32_t>& order() const { return routine_.loops.order(); }
  int bits_of(uint32_t reg) const { return bits_in(routine_.body.registers[reg]); }

  bool has_side_entry(const ptx::Loop& loop) const {
    return std::any_of(&order()[loop.begin] + 1, order().data() + loop.end, [&](uint32_t block) {
      return std::ranges::any_of(routine_.graph.blocks()[block].predecessors, [&](uint32_t before) {
        return !routine_.loops.contains(loop, before) && order()[position_[before]] == before;
      });
    });
  }

  std::vector<LoopRegister> registers_written_in(const ptx::Loop& loop) const {
    std::vector<LoopRegister> written;
    for (uint32_t slot = 0; slot < slice_.register_in_slot.size(); ++slot) {
      const uint32_t reg = slice_.register_in_slot[slot];
      const auto is_inside = [&](uint32_t index) {
        return routine_.loops.contains(loop, routine_.graph.block_of(index));
      };
      if (std::ranges::any_of(routine_.def_use.definitions(reg), is_inside))
        written.push_back({slot, bits_of(reg)});
    }
    return written;
  }

  // Takes the edges that lead to positions from `begin` to `end`, and leaves those that lead elsewhere.
  void walk(Edges& edges, uint32_t begin, uint32_t end) {
    for (auto next = edges.lower_bound(begin); next != edges.end() && next->first < end;
         next = edges.lower_bound(begin)) {
      const uint32_t position = next->first;
      const State state = merged(std::move(edges.extract(next).mapped()));
      const auto loop = loops_.find(position);
      begin = loop != loops_.end() ? loop->second.loop->end : position + 1;
      if (loop == loops_.end()) {
        run_block(position, state, edges);
        continue;
      }
      for (auto& [target, states] : run_loop(loop->second, state))
        std::ranges::move(states, std::back_inserter(edges[target]));
    }
  }

  // Returns the state on the way back, if there is one, and leaves the ways out in `exits`.
  std::optional<State> run_turn(const ptx::Loop& loop, const State& state, Edges& exits) {
    exits.clear();
    run_block(loop.begin, state, exits);
    walk(exits, loop.begin + 1, loop.end);
    auto back = exits.extract(loop.begin);
    return back.empty() ? std::nullopt : std::optional(merged(std::move(back.mapped())));
  }

  Edges run_loop(LoopFacts& facts, const State& first) {
    const ptx::Loop& loop = *facts.loop;
    const uint32_t first_own_atom = atoms_.count();
    Edges exits;
    std::optional<State> after = run_turn(loop, first, exits);
    if (!after) return exits;
    const bool hurries = steps_ > kPatientSteps;
    Induction induction(atoms_, first_own_atom, facts.registers, first, *after, hurries);
    if (!hurries && (after = run_turn(loop, induction.early_turn(), exits))) induction.guess_limits(*after);
    do {
      after = run_turn(loop, induction.any_turn(), exits);
    } while (after && !induction.is_kept_by(*after));
    return exits;
  }

  State merged(std::vector<State> states) {
    State result = std::move(states[0]);
    const Facts own_facts = result.facts;
    for (const State& other : std::span(states).subspan(1))
      result.facts = common_facts(result.facts, other.facts);
    const Arithmetic math(atoms_, result.facts);
    for (size_t slot = 0; slot < result.slots.size() && states.size() > 1; ++slot) {
      Known& value = result.slots[slot];
      const auto others = std::span(states).subspan(1);
      if (value == nullptr ||
          std::ranges::all_of(others, [&](const State& other) { return other.slots[slot] == value; }))
        continue;
      ++steps_;
      std::vector<Sample> samples{{value, own_facts}};
      for (const State& other : others) samples.push_back({other.slots[slot], other.facts});
      const int bits = bits_of(slice_.register_in_slot[slot]);
      const bool is_lost = bits == 1 || std::ranges::count(samples, nullptr, &Sample::value) != 0;
      value = is_lost ? nullptr : math.any_of(math.spread_of(samples, bits), bits);
    }
    return result;
  }

  Known& place_of(uint32_t reg, State& state) {
    return slice_.slot_of[reg] == Slice::kSteady ? steady_[reg] : state.slots[slice_.slot_of[reg]];
  }

  void run_block(uint32_t position, State state, Edges& edges) {
    const ptx::BasicBlock& block = routine_.graph.blocks()[order()[position]];
    const Semantics::Registers registers = [&](uint32_t reg) {
      if (!slice_.has_register[reg]) return Arithmetic(atoms_, nullptr).anything(bits_of(reg));
      Known& value = place_of(reg, state);
      return value != nullptr ? value : value = Arithmetic(atoms_, nullptr).anything(bits_of(reg));
    };
    const std::span sites = std::span(code_.sites()).first(routine_.end_site).subspan(routine_.first_site);
    auto site = std::ranges::lower_bound(sites, block.begin, {}, &Site::instruction);
    for (uint32_t index = block.begin; index < block.end; ++index) {
      for (; site != sites.end() && site->instruction == index; ++site) visit(*site, state, registers);
      execute(routine_.body.instructions[index], state, registers);
    }
    if (steps_++ > kMostSteps) throw Unprovable();
    if (block.begin == block.end) return;
    const ptx::Instruction& last = routine_.body.instructions[block.end - 1];
    const bool decides = last.guard && (ptx::is_branch(last) || opcode_of(last) == "ret" ||
                                        opcode_of(last) == "exit" || opcode_of(last) == "trap");
    for (const uint32_t& successor : block.successors) {
      const bool falls = block.falls_through && &successor == &block.successors.back();
      const std::optional<Facts> facts =
          decides ? facts_if(*last.guard, !falls, state.facts, registers) : state.facts;
      if (facts) edges[position_[successor]].push_back({state.slots, *facts});
    }
  }

  std::optional<Facts> facts_if(const ptx::Operand& condition, bool is_set, const Facts& facts,
                                const Semantics::Registers& registers) {
    return Arithmetic(atoms_, facts).assuming(semantics_.value_of(condition, 1, registers), is_set);
  }

  void execute(const ptx::Instruction& instruction, State& state, const Semantics::Registers& registers) {
    std::vector<std::pair<uint32_t, Known>> results;
    for_each_definition(instruction, [&](const ptx::Operand& reg) {
      if (!slice_.has_register[reg.index]) return;
      ++steps_;
      if (!instruction.guard) {
        results.emplace_back(reg.index, semantics_.result_of(instruction, reg.index, registers, state.facts));
      } else if (const std::optional<Facts> facts =
                     facts_if(*instruction.guard, true, state.facts, registers)) {
        const Known value = semantics_.result_of(instruction, reg.index, registers, *facts);
        const Known guard = semantics_.value_of(*instruction.guard, 1, registers);
        results.emplace_back(
            reg.index,
            Arithmetic(atoms_, state.facts).chosen(guard, value, registers(reg.index), bits_of(reg.index)));
      }
    });
    for (auto& [reg, value] : results) place_of(reg, state) = std::move(value);
  }

  void visit(const Site& site, const State& state, const Semantics::Registers& registers) {
    const ptx::Instruction& access = routine_.body.instructions[site.instruction];
    const ptx::Operand& address = access.operands[site.operand];
    const auto index = static_cast<uint32_t>(&site - code_.sites().data());
    visits_.erase(index);
    std::optional<Facts> facts =
        access.guard ? facts_if(*access.guard, true, state.facts, registers) : state.facts;
    if (facts && site.waiver) facts = facts_if(access.operands[*site.waiver], false, *facts, registers);
    Form length;
    if (facts && site.length) {
      const Known units = semantics_.value_of(access.operands[site.length->operand], 32, registers);
      length = Arithmetic(atoms_, *facts).exact(units, {32, false});
      if (site.needed == 0) facts = Arithmetic(atoms_, *facts).assuming(units, true);
    }
    if (!facts) return;
    const ptx::Operand& base = address.parts[0];
    const int bits = site.space == ptx::Space::shared       ? 32
                     : base.kind == ptx::Operand::Kind::reg ? bits_of(base.index)
                                                            : 64;
    if (bits < 32) throw Unprovable();
    Form form = semantics_.value_of(base, bits, registers)->form + address.value;
    visits_[index] = {std::move(form), bits, std::move(length), std::move(*facts)};
  }

  bool can_reach(const Site& site, const Atom& pointer) const {
    const Object* object =
        pointer.root.kind == Root::Kind::object ? &code_.objects()[pointer.root.index] : nullptr;
    if (object == nullptr || object->is_in_global_memory())
      return site.space != ptx::Space::shared && site.space != ptx::Space::local;
    return site.space == (pointer.is_generic ? ptx::Space::generic : object->variable->space);
  }

  SiteProof conclude(const Site& site, const Visit& visit) {
    const Form address = visit.address.wrapped(visit.bits);
    const Term* root = atoms_.root_in(address);
    if (root == nullptr) return {true};
    const std::vector<uint32_t>& choices = atoms_[root->atom].choices;
    const auto is_reached = [&](uint32_t pointer) { return can_reach(site, atoms_[pointer]); };
    if (choices.empty() ? !is_reached(root->atom) : !std::ranges::all_of(choices, is_reached)) return {true};
    const Form offset = address - Form::of_atom(root->atom);
    const Range range = atoms_.range(offset, visit.facts);
    const Wide length =
        site.length ? (atoms_.highest(visit.length, visit.facts) * site.length->bits_per_unit + 7) / 8 : 0;
    SiteProof proof{true,
                    choices.empty() ? atoms_[root->atom].root : Root(),
                    {clamped(range.low), clamped(range.high + site.needed + length),
                     power_of_two(atoms_.zeros(offset)) >= site.alignment}};
    for (const uint32_t pointer : choices) proof.choices.push_back(atoms_[pointer].root);
    return proof;
  }

  const KernelCode& code_;
  const Routine& routine_;
  Proof& proof_;
  const Slice slice_;
  Atoms atoms_;
  Semantics semantics_;
  std::vector<Known> steady_;
  std::vector<uint32_t> position_;
  std::map<uint32_t, LoopFacts> loops_;  // By the position of the header.
  std::map<uint32_t, Visit> visits_;     // By site.
  uint64_t steps_ = 0;
};

}  // namespace

Proof prove(const KernelCode& code, const LaunchShape& shape) {
  Proof proof{std::vector<SiteProof>(code.sites().size())};
  for (const Routine& routine : code.routines()) {
    if (routine.first_site != routine.end_site) Prover(code, routine, shape, proof).run();
  }
  return proof;
}

}  // namespace warpcheck::rewrite
