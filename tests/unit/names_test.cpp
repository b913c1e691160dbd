#include "report/names.hpp"

#include <gtest/gtest.h>

namespace warpcheck::report {
namespace {

TEST(Names, SplitsASignature) {
  const Signature signature = signature_of("_Z5scaleIfEvPKT_PS0_i");
  EXPECT_EQ(signature.name, "scale<float>");
  EXPECT_EQ(signature.parameters, (std::vector<std::string>{"const float*", "float*", "int"}));
}

TEST(Names, LeavesAnUnmangledNameAlone) {
  EXPECT_EQ(signature_of("plain").name, "plain");
  EXPECT_TRUE(signature_of("plain").parameters.empty());
}

TEST(Names, NamesAFunctionsOwnVariable) { EXPECT_EQ(variable_name("_ZZ6kerneliE4tile"), "tile"); }

TEST(Names, LeavesOutTheTagsOfAnAbi) { EXPECT_EQ(signature_of("_ZN4main3addB2v1B3abcEi").name, "main::add"); }

TEST(Names, ShortensOnlyLongTemplates) {
  EXPECT_EQ(short_name("sort<int>"), "sort<int>");
  EXPECT_EQ(short_name("sort<" + std::string(80, 'x') + "<int>>"), "sort<...>");
}

TEST(Names, ShortensWhatSurroundsALambda) {
  EXPECT_EQ(short_name("each<int>(" + std::string(80, 'x') + ")::{lambda(int)#1}::operator()"),
            "each<...>(...)::{lambda(...)#1}::operator()");
}

TEST(Names, ReadsTheStartOfASymbolTooLongToDemangle) {
  const std::string arguments = "I" + std::string(3000, 'i') + "EEvv";
  EXPECT_EQ(short_name(signature_of("_ZN3lib4each" + arguments).name), "lib::each<...>");
  EXPECT_EQ(short_name("_ZZN3lib4each" + arguments + "ENKUliE_clEi"), "lib::each<...>::...");
}

}  // namespace
}  // namespace warpcheck::report
