// Definitions and uses, control flow, loops, and where a pointer came from.
#include <set>

#include <gtest/gtest.h>

#include "ptx/analysis/loops.hpp"
#include "ptx/analysis/pointer_sources.hpp"
#include "ptx/error.hpp"
#include "ptx/module.hpp"

namespace warpcheck::ptx {
namespace {

using Indices = std::vector<uint32_t>;

struct Analysed {
  explicit Analysed(const std::string& code)
      : module(
            ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 table[4];\n"
            ".entry k(.param .u64 first, .param .align 16 .b8 second[32]) {\n"
            ".reg .b32 r<4>; .reg .b64 d<8>; .reg .pred p, q; .local .b8 own[8];\n" +
            code + "}") {}

  uint32_t reg(std::string_view name) const {
    uint32_t found = UINT32_MAX;
    for (const Instruction& instruction : body.instructions) {
      for (const Operand& operand : instruction.operands)
        for_each_part(operand, Operand::Kind::reg,
                      [&](const Operand& some) { found = some.name == name ? some.index : found; });
    }
    return found;
  }
  Indices definitions(std::string_view name) const { return copy_of(def_use.definitions(reg(name))); }
  Indices uses(std::string_view name) const { return copy_of(def_use.uses(reg(name))); }
  static Indices copy_of(std::span<const uint32_t> indices) { return {indices.begin(), indices.end()}; }

  PointerSources sources_of_last_access() const {
    return sources_of(*accessed_pointer(body.instructions.back()), function, body, def_use);
  }

  Module module;
  const Function& function = *module.function("k");
  const Body& body = module.body_of(function);
  const DefUse def_use{body};
  const ControlFlowGraph graph{body};
};

TEST(DefUse, FindsRegistersInGuardsAddressesVectorsAndPairs) {
  const Analysed code(
      "ld.v2.u32 {r0, r1}, [d0]; setp.lt.u32 p|q, r0, r0; @p add.u32 r1, r1, 1; st.u32 [d0], r1;");
  EXPECT_EQ(code.definitions("r1"), Indices({0, 2}));
  EXPECT_EQ(code.uses("r1"), Indices({2, 3}));
  EXPECT_EQ(code.uses("r0"), Indices({1, 1}));
  EXPECT_EQ(code.definitions("d0"), Indices());
  EXPECT_EQ(code.uses("d0"), Indices({0, 3}));
  EXPECT_EQ(code.definitions("q"), Indices({1}));
  EXPECT_EQ(code.uses("p"), Indices({2}));
}

TEST(DefUse, KnowsWhichFirstOperandsAreInputs) {
  const Analysed code(
      "bar.sync r0; nanosleep.u32 r0; call d0, (); bar.red.popc.u32 r1, 0, p; call (r1), f, (r0);"
      "wgmma.mma_async {r2}, d1, d1; t: .branchtargets end; brx.idx r0, t; end:");
  EXPECT_EQ(code.definitions("r0"), Indices());
  EXPECT_EQ(code.uses("r0"), Indices({0, 1, 4, 6}));
  EXPECT_EQ(code.uses("d0"), Indices({2}));
  EXPECT_EQ(code.definitions("r1"), Indices({3, 4}));
  EXPECT_EQ(code.definitions("r2"), Indices({5}));
  EXPECT_EQ(code.uses("r2"), Indices({5}));
}

TEST(DefUse, SeesThatTheStackCounterChanges) {
  const Analysed code("again: stacksave.u64 d0; alloca.u64 d1, 8; stackrestore.u64 d0; bra again;");
  EXPECT_EQ(code.definitions("alloca()"), Indices({0, 2, 3}));
  EXPECT_EQ(code.definitions("d0"), Indices({1}));
  EXPECT_EQ(code.body.instructions.back().operands[0].index, 1U) << "a jump must not reset the counter";
}

TEST(ControlFlow, SplitsAtBranchesAndTheirTargets) {
  const Analysed code("call f; @p bra right; mov.u32 r0, 1; bra join; right: mov.u32 r0, 2; join: @q ret;");
  Indices begins;
  std::vector<Indices> successors;
  for (const BasicBlock& block : code.graph.blocks()) {
    begins.push_back(block.begin);
    successors.push_back(block.successors);
  }
  EXPECT_EQ(begins, Indices({0, 2, 4, 5, 6}));
  EXPECT_EQ(successors, std::vector<Indices>({{2, 1}, {3}, {3}, {4}, {}}));
  EXPECT_EQ(code.graph.blocks()[3].predecessors, Indices({1, 2}));
  EXPECT_FALSE(code.graph.blocks()[1].falls_through);
  EXPECT_FALSE(code.graph.blocks()[1].is_branch_target);
  EXPECT_TRUE(code.graph.blocks()[2].is_branch_target);
  EXPECT_EQ(code.graph.block_of(3), 1U);
  EXPECT_EQ(code.graph.reverse_postorder(), Indices({0, 1, 2, 3, 4}));
}

TEST(ControlFlow, FollowsATableAndLeavesOutDeadCode) {
  const Analysed code("t: .branchtargets a, b; brx.idx r0, t; trap; a: exit; b: ret;");
  EXPECT_EQ(code.graph.blocks()[0].successors, Indices({2, 3}));
  EXPECT_EQ(code.graph.reverse_postorder(), Indices({0, 3, 2}));
  EXPECT_EQ(Analysed("").graph.reverse_postorder(), Indices({0}));
}

TEST(Loops, KeepsEachLoopTogetherWithInnerOnesFirst) {
  // The code after the loops, block 1, is written in their midst.
  const Analysed code("outer: @p bra inner; ret; inner: @p bra inner; @q bra outer; bra outer;");
  const LoopNest nest(code.graph);
  EXPECT_EQ(nest.order(), Indices({0, 2, 3, 4, 1}));
  ASSERT_EQ(nest.loops().size(), 2U);
  const Loop& inner = nest.loops()[0];
  const Loop& outer = nest.loops()[1];
  EXPECT_EQ(Indices({inner.header, inner.begin, inner.end, inner.depth}), Indices({2, 1, 2, 1}));
  EXPECT_EQ(Indices({outer.header, outer.begin, outer.end, outer.depth}), Indices({0, 0, 4, 0}));
  EXPECT_EQ(inner.latches, Indices({2}));
  EXPECT_EQ(outer.latches, Indices({3, 4}));
  EXPECT_TRUE(nest.contains(outer, 2));
  EXPECT_FALSE(nest.contains(outer, 1));
}

TEST(Loops, FindsALoopWithTwoEntries) {
  const LoopNest nest(Analysed("@p bra b; a: mov.u32 r0, 1; b: @q bra a; ret;").graph);
  ASSERT_EQ(nest.loops().size(), 1U);
  EXPECT_EQ(nest.loops()[0].end - nest.loops()[0].begin, 2U);
}

TEST(Loops, RefusesDeepNesting) {
  std::string heads;
  std::string tails;
  for (int depth = 0; depth < 300; ++depth) {
    heads += "l" + std::to_string(depth) + ": mov.u32 r0, 0;";
    tails.insert(0, "@p bra l" + std::to_string(depth) + ";");
  }
  EXPECT_THROW(LoopNest(Analysed(heads + tails).graph), Error);
}

TEST(PointerSources, FollowsArithmeticAndLoopsButNotIndices) {
  const Analysed code(
      "ld.param.u64 d0, [first]; ld.param.v2.u64 {d1, d2}, [second+16]; shl.b64 d3, d0, 2;"
      "cvta.to.global.u64 d4, d2; again: add.u64 d4, d4, d3; @p bra again; st.u32 [d4+4], 0;");
  const PointerSources sources = code.sources_of_last_access();
  EXPECT_EQ(sources.parameters, std::vector<ParameterField>({{1, 24}}));
  EXPECT_TRUE(sources.names.empty());
  EXPECT_FALSE(sources.has_unknown);
}

TEST(PointerSources, NamesEveryVariableThatMayBeMeant) {
  const Analysed code("mov.u64 d0, table; mov.u64 d1, own; selp.b64 d2, d0, d1, p; st.u32 [d2], 0;");
  std::set<std::string_view> names;
  for (const Operand* name : code.sources_of_last_access().names) names.insert(name->name);
  EXPECT_EQ(names, std::set<std::string_view>({"table", "own"}));
}

TEST(PointerSources, DoesNotGuess) {
  const Analysed loaded("ld.param.u64 d0, [first]; ld.u64 d1, [d0]; st.u32 [d1], 0;");
  EXPECT_TRUE(loaded.sources_of_last_access().has_unknown);
  EXPECT_TRUE(loaded.sources_of_last_access().parameters.empty());
  EXPECT_EQ(accessed_pointer(Analysed("cp.async.ca.shared.global [r0], [d0], 4;").body.instructions[0]),
            nullptr);
}

}  // namespace
}  // namespace warpcheck::ptx
