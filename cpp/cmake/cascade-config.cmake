include("${CMAKE_CURRENT_LIST_DIR}/cascade-targets.cmake")
