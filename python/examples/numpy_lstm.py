"""LSTM layers as a function on NumPy arrays.

benchrnn --backend=numpy_lstm.py:lstm --alg=VANILLA_LSTM --cfg=f32 --prop=FWD_I \\
    --direction=left2right --omit=none --random=300
"""

import numpy as np


def sigmoid(x):
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def lstm(src_layer, src_iter, src_iter_c, weights_layer, weights_iter, bias):
    x, last_h, last_c = src_layer, [], []
    for layer in range(len(bias)):
        h, c, outputs = src_iter[layer, 0], src_iter_c[layer, 0], []
        for from_input in np.tensordot(x, weights_layer[layer, 0], 1) + bias[layer, 0]:
            i, f, g, o = (from_input + np.tensordot(h, weights_iter[layer, 0], 1)).swapaxes(0, 1)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            h = sigmoid(o) * np.tanh(c)
            outputs.append(h)
        x = np.stack(outputs)
        last_h.append([h])
        last_c.append([c])
    return x, np.array(last_h), np.array(last_c)
