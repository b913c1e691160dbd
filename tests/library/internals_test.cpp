// The parts whose corners a kernel cannot reach in reasonable time.
#include <random>

#include <gtest/gtest.h>

#include "library/opencl/source.hpp"
#include "library/payload.hpp"
#include "library/spelling.hpp"

namespace warpcheck::library {
namespace {

using Strings = std::vector<std::string>;

TEST(Spelling, SplitsAsTheCompilerDoes) {
  const std::vector<Strings> lists = {
      {"k<1, 2>", "{8, 128}", "f(a, b)", "x<1, 2>()"},
      {"a < b", "c > d"},
      {"a<b", "c>d"},
      {"x <1, 2> ()", "y"},
      {"a < b", "x<1, 2>()", "c > d"},
      {"m<p<1, 2>, q<3, 4>>()", "p->v", "1 << n", "n >> 1", "a <= b", "a >= b"},
      {R"x("a, \" (")x", "','", "1'000'000", "u8'<'", R"x(R"d(", )d")x", "v[i, j]"},
  };
  for (const Strings& list : lists) {
    std::string text;
    for (const std::string& argument : list) text += (text.empty() ? "" : " , ") + argument;
    EXPECT_EQ(split_arguments(text, list.size()), list);
  }
}

TEST(Spelling, GivesNoNamesRatherThanWrongOnes) {
  EXPECT_EQ(split_arguments("a, b", 3), Strings{});
  EXPECT_EQ(split_arguments("first..., last...", 2), Strings{});
}

TEST(Payload, SurvivesAnyBytes) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): every run has the same input.
  for (int round = 0; round < 300; ++round) {
    wc_record record{.payload_size = static_cast<wc_word>(random() % (WC_PAYLOAD_WORDS * 2))};
    for (wc_word& word : record.payload) word = random() & (round % 2 == 0 ? 0x0007000F : 0xFFFF7F0F);
    EXPECT_LE(Payload(record).fields(WC_ROLE_NONE).size(), size_t{WC_PAYLOAD_WORDS});
  }
}

// The record writer asks no more of a language than this.
wc_word wc_atomic_add(wc_word* word, wc_word value) { return std::exchange(*word, *word + value); }
wc_word wc_atomic_max(wc_word* word, wc_word value) { return std::exchange(*word, std::max(*word, value)); }
wc_word wc_atomic_compare_swap(wc_word* word, wc_word expected, wc_word value) {
  return std::exchange(*word, *word == expected ? value : *word);
}
void wc_locate_thread(wc_position* /*position*/) {}
void wc_fence() {}
void wc_pause() {}
#define WC_WRITER_FUNCTION inline
#define WC_WRITER_GLOBAL
#define WC_WRITER_TEXT
#define WC_WRITER_ROLLED
#include <warpcheck/detail/payload_writer.h>
#include <warpcheck/detail/record_writer.h>
#include <warpcheck/detail/thread_writer.h>

TEST(RecordWriter, CountsPast32Bits) {
  wc_slot slots[2] = {};
  wc_log_header header{};
  wc_record record{};
  wc_failure failure{slots, &header, &record, 1, 1};
  wc_record_failure(&failure);
  slots[0].count[0] = 0xFFFFFFFF;
  wc_record_failure(&failure);
  wc_record_failure(&failure);
  EXPECT_EQ(slots[0].count[0], 1U);
  EXPECT_EQ(slots[0].count[1], 1U);
  EXPECT_EQ(header.claimed, 1U) << "a count that wraps to 1 is not a first failure";
}

TEST(SingleExits, ReplaceEachReturn) {
  EXPECT_EQ(opencl::with_single_exits(
                "k(WC_CHECKS(a,\n b)) { if (c) { return; }\n#if D\n{}\n#endif\n} f() { return; }", ""),
            "k(WC_CHECKS(a,\n b)) { WC_DETAIL_ENTER  if (c) { goto wc_exit; }\n#if D\n{}\n#endif\n"
            " WC_DETAIL_EXIT(a,b) } f() { return; }");
}

TEST(SingleExits, AreNotMadeWhereControlFlowMayBeHidden) {
  for (const char* source :
       {"#include \"a.h\"\nk(WC_CHECKS(a)) {}", "#define LEAVE \\\r\n return\nk(WC_CHECKS(a)) { LEAVE; }",
        "#define EACH for (;;) {\nk(WC_CHECKS(a)) { EACH } }", "k(WC_CHECKS(a)) { return f(); }",
        "k(WC_CHECKS(a)) {\n#if A\n}\n#else\n}\n#endif", "#if A\nk(WC_CHECKS(a)) {\n#else\nk() {\n#endif\n}",
        "k(WC_CHECKS(a)) {\n#line 9 \"b\"\n}", "k(WC_CHECKS(a));", "k(WC_CHECKS(a)) {", "WC_CHECKS("}) {
    EXPECT_EQ(opencl::with_single_exits(source, ""), source);
  }
  EXPECT_EQ(opencl::with_single_exits("k(WC_CHECKS()) { LEAVE; }", "-DLEAVE=return"),
            "k(WC_CHECKS()) { LEAVE; }");
}

TEST(BuildLog, CountsFromTheUsersFirstLineWhereTheCompilerDoesNot) {
  EXPECT_EQ(opencl::with_place_in_file("<kernel>:683:12: error: x", 679, "my.cl"), "my.cl:4:12: error: x");
  EXPECT_EQ(opencl::with_place_in_file("<kernel>:679:1: note", 679, "my.cl"), "<warpcheck>:679:1: note");
  EXPECT_EQ(opencl::with_place_in_file("included from <kernel>:680:", 679, "$&"), "included from $&:1:");
  EXPECT_EQ(opencl::with_place_in_file("my.cl:683:12: error", 679, "my.cl"), "my.cl:683:12: error");
}

}  // namespace
}  // namespace warpcheck::library
