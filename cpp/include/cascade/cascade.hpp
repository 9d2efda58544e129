// The whole C++ interface. cascade.h is the same in C.
#pragma once

#include "learner.hpp"
#include "model.hpp"
