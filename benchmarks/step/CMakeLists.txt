cmake_minimum_required(VERSION 3.21)
project(step LANGUAGES CXX)

find_package(cascade REQUIRED)
add_executable(step step.cpp)
target_link_libraries(step PRIVATE cascade::cascade)
