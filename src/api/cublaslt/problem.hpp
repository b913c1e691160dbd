// From cuBLASLt's descriptors to matrices, with the checks that a product and the search for one share.
#pragma once

#include "api/arithmetic/fused_product.hpp"
#include "api/cublaslt/descriptors.hpp"

namespace warpcheck::math::lt {

struct Described {
  const void* pointer;
  const Layout* layout;
};

Matrix matrix_of(Request& request, const char* name, Described described, Op op = Op::none);
void require_same_size(Request& request, const Matrix& given, const Matrix& result);
// They must all agree.
int64_t batch_size_of(Request& request, std::initializer_list<const Layout*> layouts);

// All but `alpha` and `beta`.
FusedProduct problem_of(Request& request, const Operation& operation, Described a, Described b, Described c,
                        Described d);

}  // namespace warpcheck::math::lt
