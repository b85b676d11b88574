"""An LSTM and a GRU in plain PyTorch operations, with all of their interface."""

import torch
from torch.nn.functional import linear
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence


class Layers:
    """Takes a cell through the steps, directions and layers. A state is a tuple of tensors."""

    def run(self, input, states):
        x, lengths = input, None
        if isinstance(input, PackedSequence):
            x, lengths = pad_packed_sequence(input)
        elif self.batch_first:
            x = input.transpose(0, 1)
        suffixes = ["", "_reverse"] if self.bidirectional else [""]
        if states is None:
            stacked = self.num_layers * len(suffixes)
            states = [x.new_zeros(stacked, x.shape[1], size) for size in self.state_sizes()]
        finals = []
        for layer in range(self.num_layers):
            outputs = []
            for direction, suffix in enumerate(suffixes):
                state = tuple(each[layer * len(suffixes) + direction] for each in states)
                output, state = self.sweep(x, lengths, state, f"_l{layer}{suffix}")
                outputs.append(output)
                finals.append(state)
            x = torch.cat(outputs, dim=2)
        if lengths is not None:
            order = input.sorted_indices
            if order is not None:
                x, lengths = x[:, order], lengths[order.cpu()]
            x = input._replace(data=pack_padded_sequence(x, lengths).data)
        elif self.batch_first:
            x = x.transpose(0, 1)
        return x, tuple(torch.stack(each) for each in zip(*finals, strict=True))

    def sweep(self, x, lengths, state, name):
        kinds = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")
        w_ih, w_hh, b_ih, b_hh, w_hr = (getattr(self, kind + name, None) for kind in kinds)
        projected = linear(x, w_ih, b_ih).unbind()
        outputs = [None] * len(x)
        for step in reversed(range(len(x))) if name.endswith("reverse") else range(len(x)):
            new = self.cell(projected[step], linear(state[0], w_hh, b_hh), state, w_hr)
            if lengths is not None:
                is_running = (step < lengths).to(x.device)[:, None]
                new = tuple(torch.where(is_running, *pair) for pair in zip(new, state, strict=True))
            state = new
            outputs[step] = state[0]
        return torch.stack(outputs), state


class PlainLSTM(Layers, torch.nn.LSTM):
    def state_sizes(self):
        return self.proj_size or self.hidden_size, self.hidden_size

    def cell(self, from_input, from_state, state, w_hr):
        i, f, g, o = (from_input + from_state).chunk(4, dim=1)
        c = torch.sigmoid(f) * state[1] + torch.sigmoid(i) * torch.tanh(g)
        h = torch.sigmoid(o) * torch.tanh(c)
        return (h if w_hr is None else linear(h, w_hr)), c

    def forward(self, input, hx=None):
        return self.run(input, hx)


class PlainGRU(Layers, torch.nn.GRU):
    def state_sizes(self):
        return (self.hidden_size,)

    def cell(self, from_input, from_state, state, w_hr):
        (x_r, x_z, x_n), (h_r, h_z, h_n) = from_input.chunk(3, dim=1), from_state.chunk(3, dim=1)
        r, z = torch.sigmoid(x_r + h_r), torch.sigmoid(x_z + h_z)
        n = torch.tanh(x_n + r * h_n)
        return ((1 - z) * n + z * state[0],)

    def forward(self, input, hx=None):
        output, (h_n,) = self.run(input, None if hx is None else (hx,))
        return output, h_n
