// The high-level API that works row by row: softmax and the norms.
#pragma once
