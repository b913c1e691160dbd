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

TEST(Names, ShortensOnlyLongTemplates) {
  EXPECT_EQ(short_name("sort<int>"), "sort<int>");
  EXPECT_EQ(short_name("sort<" + std::string(80, 'x') + "<int>>"), "sort<...>");
}

}  // namespace
}  // namespace warpcheck::report
