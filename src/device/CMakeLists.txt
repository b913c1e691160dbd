find_package(fmt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_device ${sources})
target_link_libraries(warpcheck_device PUBLIC warpcheck_detect warpcheck_loader PRIVATE fmt::fmt-header-only)
