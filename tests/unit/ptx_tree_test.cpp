// Printing and editing the PTX tree. tests/ptx/ checks the printed text against ptxas.
#include <gtest/gtest.h>

#include "machine/kernel.hpp"
#include "ptx/analysis/pointer_sources.hpp"
#include "ptx/error.hpp"
#include "ptx/flatten.hpp"
#include "ptx/symbols.hpp"
#include "ptx/tree/printer.hpp"

namespace warpcheck::ptx {
namespace {

const std::string kHeader = ".version 8.0\n.target sm_80\n.address_size 64\n";

// Every kind of node, spelled as the printer spells it.
const std::string kEveryNode = kHeader + R"(.file 1 "folder" "name.cu", 17, 4
.pragma "first", "second";
.extern .func (.param .b32 result) outside(.param .align 8 .b8 rest[]) .noreturn;
.alias other, outside;
.common .global .attribute(.managed) .align 16 .v2 .u32 grid[2][3], one;
.weak .const .s16 shorts[] = {-1, 2};
.global .f32 half = 0f3f000000;
.global .u8 packed[2] = {0xff00(generic(one)+4), 7};
.visible .entry k(.param .u64 .ptr .global .align 16 out) .maxntid 64, 1, 1 .pragma "nounroll";
{
	.reg .b32 %r<4>, index;
	.loc 1 2 3, function_name name+1, inlined_at 1 4 5
again:
	@!%p shfl.sync.up.b32 %r1|%q, %tid.x, 1, 0, -1;
	{
		.pragma "used_bytes_mask 7";
		ld.v2.f64 {%d1, _}, [%rd1+-8];
		st.u32 [%SP+0], 1;
		shape: .callprototype (.param .b32 _) _();
		call (result), %rd2, (), shape;
	}
	callees: .calltargets outside;
	table: .branchtargets again, again;
	vmad.s32.s32.s32 %r2, -%r1.b1, 0d3ff0000000000000, !%p;
}
.section .debug_info
{
name:
.b8 1, 2
.b32 .debug_str+4, end-name
}
)";

std::string reprinted(const std::string& text) { return print(tree::Module(text)); }

std::string complaint_about(const std::string& text) {
  try {
    reprinted(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(PtxTree, KeepsEveryNodeInOrder) { EXPECT_EQ(reprinted(kEveryNode), kEveryNode); }

TEST(PtxTree, PrintsFromNodesAndNotFromText) {
  EXPECT_EQ(reprinted(kHeader + ".entry k { /* gone */ ld .u32 a , [ b + 2*4 ] ;; mov.f64 c,-0.5; }"),
            kHeader + ".entry k()\n{\n\tld.u32 a, [b+8];\n\tmov.f64 c, 0dbfe0000000000000;\n}\n");
}

TEST(PtxTree, PrintingIsStableEvenForDamagedText) {
  int printed = 0;
  for (size_t at = 0; at < kEveryNode.size(); ++at) {
    for (const char* replacement : {"", " ", "-", "1", ",", "."}) {
      const std::string damaged = std::string(kEveryNode).replace(at, 1, replacement);
      if (!complaint_about(damaged).empty()) continue;
      const std::string once = reprinted(damaged);
      ASSERT_EQ(reprinted(once), once) << damaged;
      ++printed;
    }
  }
  EXPECT_GT(printed, 1000);
}

TEST(PtxTree, ParsesABodyOnlyWhenAsked) {
  tree::Module module(kHeader + ".func broken() { add ) ; }\n.func whole() { ret; }");
  EXPECT_EQ(module.body_of(*module.function("whole")).statements.size(), 1U);
  EXPECT_FALSE(module.function("broken")->body);
  EXPECT_THROW(module.body_of(*module.function("broken")), Error);
}

TEST(PtxTree, RefusesByNameAndLine) {
  EXPECT_EQ(complaint_about(kHeader + ".global .texref t;"),
            "line 4 of the PTX, at '.texref': this type of variable is not supported");
  EXPECT_EQ(complaint_about(kHeader + "\n.global .u8 a[1][1] = {{1}};"),
            "line 5 of the PTX, at '{': nested initializers are not supported");
}

TEST(PtxTree, PrintsAnEditedSection) {
  tree::Module module(kHeader + ".section .debug_str { .b8 1 }");
  module.entries_of(std::get<tree::Section>(module.directives().back())).emplace_back(tree::Label{"added"});
  EXPECT_EQ(print(module), kHeader + ".section .debug_str\n{\n.b8 1\nadded:\n}\n");
}

// What a rewriter does: it adds a parameter, and guards each access through the first argument with it.
TEST(PtxTree, AnEditedKernelPrintsValidPtx) {
  tree::Module module(kHeader + R"(.shared .u32 tile;
    .entry k(.param .u64 out) {
      .reg .b64 %rd<2>;
      ld.param.u64 %rd1, [out];
      st.shared.u32 [tile], 1;
      { st.u32 [%rd1], 2; }
    })");
  tree::Function& kernel = *module.function("k");
  kernel.signature.parameters.push_back(
      {{.space = Space::param, .type = Type::u64}, {.name = module.keep(std::string("out") + "_end")}});
  std::list<tree::Statement>& statements = module.body_of(kernel).statements;
  statements.splice(statements.begin(),
                    module.parse_statements(".reg .pred %ok; .reg .b64 %end; ld.param.u64 %end, [out_end];"));

  const Function function = function_of(module.text(), kernel);
  const auto [body, positions] = flatten(module.text(), function, module.body_of(kernel));
  const DefUse def_use(body);
  for (size_t index = 0; index < body.instructions.size(); ++index) {
    const Operand& pointer = *accessed_pointer(body.instructions[index]);
    if (sources_of(pointer, function, body, def_use).parameters.empty()) continue;
    const auto& [block, statement] = positions[index];
    block->statements.splice(
        statement, module.parse_statements("setp.lt.u64 %ok, " + std::string(pointer.name) + ", %end;"));
    std::get<tree::Instruction>(statement->node).guard = {"%ok"};
  }

  const std::string text = print(module);
  EXPECT_EQ(text, kHeader + R"(.shared .u32 tile;
.entry k(.param .u64 out, .param .u64 out_end)
{
	.reg .pred %ok;
	.reg .b64 %end;
	ld.param.u64 %end, [out_end];
	.reg .b64 %rd<2>;
	ld.param.u64 %rd1, [out];
	st.shared.u32 [tile], 1;
	{
		setp.lt.u64 %ok, %rd1, %end;
		@%ok st.u32 [%rd1], 2;
	}
}
)");
  machine::Memory memory(1 << 20);
  machine::Program program({std::make_shared<Module>(text)}, memory, {});
  const machine::Kernel& lowered = program.kernel(program.resolve("k"));
  EXPECT_EQ(lowered.parameters().size(), 2U);
  for (const machine::Site& site : lowered.entry().sites) EXPECT_EQ(site.refusal, "");
}

}  // namespace
}  // namespace warpcheck::ptx
