#pragma once
#include "../detail/real.h"
typedef float scalar;
typedef scalar real;
