#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

// Rewrites a multiply and the additions that use it as fused multiply-adds, where ptxas does. That is when
// none of them names a rounding mode, all are in one basic block, and nothing else uses the product.
void contract_products(Body& body);

}  // namespace warpcheck::ptx
