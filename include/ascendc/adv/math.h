// The high-level API that works lane by lane: math functions and activations.
#pragma once
