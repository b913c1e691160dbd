#include "ptx/analysis/value_users.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "ptx/analysis/control_flow.hpp"

namespace warpcheck::ptx {
namespace {

// Works out a register that depends only on %tid.x and on small constants that are not negative.
class IndexArithmetic {
 public:
  IndexArithmetic(const Body& body, const DefUse& def_use) : body_(body), def_use_(def_use) {}

  std::optional<int64_t> value_of(const Operand& operand, int64_t thread, int depth = 0) const {
    constexpr int kDeepest = 10;
    if (operand.kind == Operand::Kind::special && operand.name == "%tid" && operand.selector == ".x")
      return thread;
    if (operand.kind == Operand::Kind::integer) return within_range(operand.value);
    if (operand.kind != Operand::Kind::reg || depth == kDeepest ||
        def_use_.definitions(operand.index).size() != 1)
      return std::nullopt;
    const Instruction& source = body_.instructions[def_use_.definitions(operand.index)[0]];
    if (source.guard || source.operands[0].kind != Operand::Kind::reg) return std::nullopt;
    std::vector<std::optional<int64_t>> inputs;
    for (const Operand& input : std::span(source.operands).subspan(1))
      inputs.push_back(value_of(input, thread, depth + 1));
    const std::optional<int64_t> result = result_of(source, inputs);
    return result && operand.negated ? int64_t{*result == 0} : result;
  }

 private:
  static std::optional<int64_t> within_range(int64_t value) {
    return value >= 0 && value <= INT16_MAX ? std::optional(value) : std::nullopt;
  }

  static std::optional<int64_t> result_of(const Instruction& instruction,
                                          std::span<const std::optional<int64_t>> inputs) {
    const std::string_view mnemonic = instruction.mnemonic;
    const std::string_view opcode = opcode_of(instruction);
    if (opcode == "and" && std::ranges::count(inputs, 0) != 0) return 0;
    if (inputs.empty() || std::ranges::count(inputs, std::optional<int64_t>()) != 0 ||
        mnemonic.find(".f") != std::string_view::npos)
      return std::nullopt;
    const int64_t first = inputs[0].value_or(0);
    if (opcode == "mov") return first;
    if (inputs.size() < 2) return std::nullopt;
    const int64_t second = inputs[1].value_or(0);
    if (opcode == "bfe" && mnemonic.ends_with(".u32") && second < 16 && inputs[2] < 16)
      return first >> second & ((1 << inputs[2].value_or(0)) - 1);
    if (inputs.size() != 2) return std::nullopt;
    const int64_t shift = std::min<int64_t>(second, 32);
    const auto results = std::to_array<std::pair<std::string_view, int64_t>>({{"and.", first & second},
                                                                              {"or.", first | second},
                                                                              {"xor.", first ^ second},
                                                                              {"add.", first + second},
                                                                              {"shl.", first << shift},
                                                                              {"shr.", first >> shift},
                                                                              {"setp.eq.", first == second},
                                                                              {"setp.ne.", first != second},
                                                                              {"setp.lt.", first < second},
                                                                              {"setp.gt.", first > second}});
    for (const auto& [start, result] : results) {
      if (mnemonic.starts_with(start)) return within_range(result);
    }
    return std::nullopt;
  }

  const Body& body_;
  const DefUse& def_use_;
};

bool has_effect_beyond_registers(const Instruction& instruction) {
  constexpr auto kOpcodes =
      std::to_array<std::string_view>({"atom", "bar", "barrier", "call", "ldmatrix", "match", "mbarrier",
                                       "mma", "movmatrix", "redux", "vote", "wgmma", "wmma"});
  return instruction.operands.empty() || !role_of(instruction, 0).is_written ||
         std::ranges::count(kOpcodes, opcode_of(instruction)) != 0;
}

bool moves_own_memory(const Instruction& instruction, std::string_view opcode) {
  const std::string_view mnemonic = instruction.mnemonic;
  return opcode_of(instruction) == opcode &&
         (mnemonic.substr(2).starts_with(".local") || mnemonic.substr(2).starts_with(".param"));
}

// The functions of the toolkit's math library touch only their arguments.
bool calls_math_library(const Instruction& instruction) {
  return opcode_of(instruction) == "call" &&
         std::ranges::any_of(instruction.operands, [](const Operand& operand) {
           return operand.name.starts_with("__internal_") || operand.name.starts_with("__nv_");
         });
}

class UserSearch {
 public:
  UserSearch(const Body& body, const DefUse& def_use) : body_(body), def_use_(def_use), graph_(body) {}

  ValueUsers from(const Instruction& load) && {
    for (follow_results(load, false); !pending_.empty() && !users_.threads.all();) {
      const auto [index, is_shuffled] = pending_.back();
      pending_.pop_back();
      visit(index, is_shuffled);
    }
    return users_;
  }

 private:
  void reach(uint32_t instruction, bool is_shuffled) {
    if (reached_.emplace(instruction, is_shuffled).second) pending_.emplace_back(instruction, is_shuffled);
  }

  void follow_results(const Instruction& instruction, bool is_shuffled) {
    for_each_definition(instruction, [&](const Operand& reg) {
      for (const uint32_t use : def_use_.uses(reg.index)) reach(use, is_shuffled);
    });
  }

  // The blocks that can follow this one without passing through `end`.
  std::set<uint32_t> blocks_between(uint32_t start, uint32_t end) const {
    std::set<uint32_t> blocks;
    for (std::vector pending{start}; !pending.empty();) {
      const uint32_t block = pending.back();
      pending.pop_back();
      for (const uint32_t next : graph_.blocks()[block].successors) {
        if (next != end && blocks.insert(next).second) pending.push_back(next);
      }
    }
    return blocks;
  }

  // Those that the block's branch decides whether to run: all up to the first through which every path leads.
  std::set<uint32_t> blocks_decided_by(uint32_t start) const {
    const auto is_exit = [&](uint32_t block) { return graph_.blocks()[block].successors.empty(); };
    for (auto end = std::ranges::find(order_, start); end != order_.end(); ++end) {
      std::set<uint32_t> blocks = blocks_between(start, *end);
      if (*end != start && std::ranges::none_of(blocks, is_exit)) return blocks;
    }
    return blocks_between(start, UINT32_MAX);
  }

  void visit(uint32_t index, bool is_shuffled) {
    const Instruction& use = body_.instructions[index];
    if (opcode_of(use) == "bra") {
      if (!use.guard) return;
      for (const uint32_t block : blocks_decided_by(graph_.block_of(index))) {
        for (uint32_t own = graph_.blocks()[block].begin; own < graph_.blocks()[block].end; ++own)
          reach(own, is_shuffled);
      }
    } else if (moves_own_memory(use, "st") || calls_math_library(use)) {
      if (std::exchange(has_reached_own_memory_.at(is_shuffled ? 1 : 0), true)) return;
      for (uint32_t other = 0; other < body_.instructions.size(); ++other) {
        const Instruction& reader = body_.instructions[other];
        const bool reads_argument =
            !reader.operands.empty() && !reader.operands.back().parts.empty() &&
            reader.operands.back().parts[0].name.find("_param_") != std::string_view::npos;
        if ((moves_own_memory(reader, "ld") && !reads_argument) || opcode_of(reader) == "call")
          reach(other, is_shuffled);
      }
    } else if (!has_effect_beyond_registers(use)) {
      follow_results(use, is_shuffled || opcode_of(use) == "shfl");
    } else {
      add_threads_that_run(use, is_shuffled ? users_.through_shuffles : users_.threads);
    }
  }

  void add_threads_that_run(const Instruction& instruction, ThreadSet& threads) const {
    const IndexArithmetic arithmetic(body_, def_use_);
    for (size_t thread = 0; thread < threads.size(); ++thread) {
      if (!threads[thread] &&
          (!instruction.guard || arithmetic.value_of(*instruction.guard, static_cast<int64_t>(thread)) != 0))
        threads.set(thread);
    }
  }

  const Body& body_;
  const DefUse& def_use_;
  const ControlFlowGraph graph_;
  const std::vector<uint32_t> order_ = graph_.reverse_postorder();
  // Instructions, each with whether a shuffle led to it.
  std::set<std::pair<uint32_t, bool>> reached_;
  std::vector<std::pair<uint32_t, bool>> pending_;
  std::array<bool, 2> has_reached_own_memory_{};
  ValueUsers users_;
};

}  // namespace

ValueUsers users_of(const Instruction& load, const Body& body, const DefUse& def_use) {
  return UserSearch(body, def_use).from(load);
}

}  // namespace warpcheck::ptx
