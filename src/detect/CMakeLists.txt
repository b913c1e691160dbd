find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp host/*.cpp race/*.cpp)
warpcheck_layer(warpcheck_detect ${sources})
target_link_libraries(warpcheck_detect PUBLIC warpcheck_machine warpcheck_formats)
target_link_libraries(warpcheck_detect PRIVATE warpcheck_debuginfo fmt::fmt-header-only)
