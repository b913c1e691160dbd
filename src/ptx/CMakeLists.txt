find_package(PkgConfig REQUIRED)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_ptx ${sources})
target_link_libraries(warpcheck_ptx PRIVATE PkgConfig::COMPRESSION)
