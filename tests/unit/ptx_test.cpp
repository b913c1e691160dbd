// The reader of fat binaries, the parser, and the validation of instructions.
#include <cstring>
#include <random>

#include <gtest/gtest.h>

#include "machine/kernel.hpp"
#include "ptx/error.hpp"
#include "ptx/fatbin.hpp"

namespace warpcheck {
namespace {

std::string module_with(const std::string& body) {
  return ".version 8.0\n.target sm_80\n.address_size 64\n.global .align 4 .u32 table[2] = {1, 2};\n"
         ".visible .entry k(.param .u64 out) {\n.reg .b32 %r<4>;\n.reg .b64 %rd<4>;\n.reg .pred %p;\n" +
         body + "\nret;\n}\n";
}

// What each instruction that cannot be run would say.
std::string refusals_in(const std::string& text) {
  static machine::Memory memory(1 << 24);
  machine::Program program({std::make_shared<ptx::Module>(text)}, memory, {});
  const machine::Definition entry = program.resolve("k");
  std::string refusals;
  if (entry.function == nullptr) return refusals;
  for (const machine::Site& site : program.kernel(entry).entry().sites) refusals += site.refusal;
  return refusals;
}

constexpr const char* kValid =
    "ld.param.u64 %rd1, [out];\nmov.u32 %r1, %tid.x;\nagain: setp.lt.u32 %p, %r1, 4;\nld.global.u32 %r2, "
    "[table+4];\n"
    "add.s32 %r1, %r1, %r2;\n@%p bra again;\nshfl.sync.up.b32 %r3|%p, %r1, 1, 0, -1;\nst.v2.u32 [%rd1], "
    "{%r1, %r3};";

TEST(Ptx, AcceptsValidCode) { EXPECT_EQ(refusals_in(module_with(kValid)), ""); }

TEST(Ptx, NamesWhatIsWrongWithAnInstruction) {
  for (const auto& [body, complaint] : {std::pair("frobnicate.b32 %r1;", "`frobnicate.b32` is not supported"),
                                        {"add.s32 %r1, %r2;", "3 operands"},
                                        {"add.s32 %r1, %rd1, 1;", "%rd1 does not hold a .s32"},
                                        {"add.s32 4, %r1, 1;", "must go to a register"},
                                        {"ld.global.u32 %r1, [absent];", "absent"},
                                        {"ld.global.v4.u32 {%r1, %r2}, [%rd1];", "wrong length"}}) {
    EXPECT_NE(refusals_in(module_with(body)).find(complaint), std::string::npos) << body;
  }
}

TEST(Ptx, RefusesDeepNesting) {
  EXPECT_THROW(refusals_in(module_with(std::string(100'000, '{') + std::string(100'000, '}'))), ptx::Error);
}

// Nothing but ptx::Error may come of damage.
template <class Read>
int refused_mutants(const std::string& original, Read read) {
  std::minstd_rand random(original.size());
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string mutant = original;
    for (int edit = 0; edit <= round % 3; ++edit) {
      mutant.replace(random() % mutant.size(), random() % 4, original, random() % original.size(),
                     random() % 4);
    }
    try {
      read(mutant);
    } catch (const ptx::Error&) {
      ++refused;
    }
  }
  return refused;
}

TEST(Ptx, SurvivesDamagedText) { EXPECT_GT(refused_mutants(module_with(kValid), refusals_in), 500); }

TEST(Fatbin, ReadsPtxAndSurvivesDamage) {
  const std::array<uint64_t, 10> headers{0x0010'0001'BA55'ED50, 64 + 8, 0x40'0101'0001, 8, 0,
                                         uint64_t{80} << 32};
  std::string fatbin(reinterpret_cast<const char*>(headers.data()), sizeof headers);
  fatbin += "some PTX";
  const auto text_in = [](const std::string& bytes) {
    const std::vector<ptx::Image> images = ptx::images_in(std::as_bytes(std::span(bytes)));
    const ptx::Image* image = ptx::best_ptx(images, 80);
    return image != nullptr ? ptx::text_of(*image) : "";
  };
  EXPECT_EQ(text_in(fatbin), "some PTX");
  EXPECT_GT(refused_mutants(fatbin, text_in), 500);
}

}  // namespace
}  // namespace warpcheck
