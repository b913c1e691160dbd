find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_loader ${sources})
target_link_libraries(warpcheck_loader PUBLIC warpcheck_report PRIVATE PkgConfig::ELFUTILS)
