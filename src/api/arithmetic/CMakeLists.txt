find_package(Eigen3 REQUIRED NO_MODULE)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_arithmetic ${sources})
target_include_directories(warpcheck_arithmetic SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(warpcheck_arithmetic PRIVATE warpcheck_device fmt::fmt-header-only)
target_compile_options(warpcheck_arithmetic PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)

# Each use of Eigen has a namespace of its own, so that code for one vector width never stands in for another's.
function(add_eigen_part name source)
  add_library(warpcheck_eigen_${name} OBJECT eigen/${source})
  warpcheck_configure(warpcheck_eigen_${name})
  target_link_libraries(warpcheck_eigen_${name} PRIVATE Eigen3::Eigen)
  target_compile_definitions(warpcheck_eigen_${name} PRIVATE Eigen=Eigen${name} WARPCHECK_PRODUCTS=k${name}Products
                             EIGEN_MPL2_ONLY EIGEN_NO_DEBUG)
  target_compile_options(warpcheck_eigen_${name} PRIVATE -O2 ${ARGN})
  target_sources(warpcheck_arithmetic PRIVATE $<TARGET_OBJECTS:warpcheck_eigen_${name}>)
endfunction()
add_eigen_part(Fourier transforms.cpp)
add_eigen_part(Portable products.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_eigen_part(Wide products.cpp -mavx2 -mfma)
endif()
