find_package(fmt REQUIRED)
find_library(WARPCHECK_ZYDIS Zydis REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_device ${sources})
target_link_libraries(warpcheck_device PUBLIC warpcheck_detect warpcheck_loader PRIVATE fmt::fmt-header-only "${WARPCHECK_ZYDIS}")
