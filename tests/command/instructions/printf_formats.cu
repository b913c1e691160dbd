// Prints from the device in every kind of format.
#include <cmath>
#include <cstdio>

__global__ void print(const char* nothing, double infinity) {
  printf("%d %i %u %o %x %X %c|%5d|%-5d|%05d|%+d|% d|%.3d\n", -1, 2, -3, 8, 255, 255, 'w', 42, 42, 42, 42, 42,
         7);
  printf("%f %e %E %g %G %a %A\n", 1.5, 12345.678, 1e-7, 1e10, 1e-10, 0.1, 255.0);
  printf("%10.3f|%-10.1e|%+.0f|%#.0f|%010.2f|%lf|%.20g\n", 3.14159F, 2.5, 2.5, 3.0, -1.25, 0.1, 0.1);
  printf("%f %f %e %g %f\n", infinity, -infinity, infinity, fabs(infinity * 0), -0.0);
  printf("%s|%10s|%-10s|%.2s|%s\n", "text", "right", "left", "cut", nothing);
  printf("%p %p %% 100%%\n", nothing, nothing + 0x1234);
  printf("%c%c %d %f %d %lld %c\n", 'a', 'b', 1, 2.0, 3, 4LL, 'c');
  printf("%*d|%-*d|\n", 6, 1, 4, 2);
  printf("%zu\n", sizeof(double));
  const int none = printf("no arguments\n");
  const int three = printf("%d %s %f\n", 1, "two", 3.0);
  printf("returned %d and %d\n", none, three);
}

int main() {
  print<<<1, 1>>>(nullptr, INFINITY);
  return cudaDeviceSynchronize();
}
