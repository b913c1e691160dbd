#include <cufft.h>

// Ignores the status, as many programs do.
int main() {
  cufftHandle plan = 0;
  cufftPlan1d(&plan, 16, CUFFT_C2C, 1);
}
