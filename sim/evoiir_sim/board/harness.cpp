// Clocks the design and plays the far ends of its UART and its I2S pins. Everything else is in Python.
#include "design.cpp"

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

struct Board {
    cxxrtl_design::p_top top;
    unsigned sending = 0, send_timer = 0;  // the bits still to send, with a one above them
    unsigned received = 0, bits_left = 0, receive_timer = 0;
    uint64_t (*exchange)(uint64_t) = nullptr;  // from the frame that the DAC got to the ADC's next one
    uint64_t dac_frame = 0, adc_frame = 0;
    bool sclk = false, lrck = false;
};

EXPORT Board *board_new() { return new Board; }
EXPORT void board_delete(Board *board) { delete board; }
EXPORT void board_connect(Board *board, uint64_t (*exchange)(uint64_t)) { board->exchange = exchange; }

static void play_converters(Board &b) {
#if HAS_I2S
    bool sclk = b.top.p_sclk.get<bool>(), lrck = b.top.p_lrck.get<bool>();
    if (sclk == b.sclk) return;
    if (sclk) {
        b.dac_frame = b.dac_frame << 1 | b.top.p_to__dac.get<bool>();
    } else {
        b.adc_frame = b.lrck && !lrck ? b.exchange(b.dac_frame) : b.adc_frame << 1;
        b.top.p_from__adc.set<bool>(b.adc_frame >> 63);
    }
    b.sclk = sclk, b.lrck = lrck;
#endif
}

EXPORT bool board_active(Board *board) {
    return board->sending || board->bits_left || board->top.p_busy.get<bool>() || board->top.p_talking.get<bool>();
}

// Runs `cycles` cycles. Sets `*in_count` to the bytes it took from `in`, and returns how many it put in `out`.
EXPORT unsigned board_run(Board *board, unsigned cycles, const uint8_t *in, unsigned *in_count, uint8_t *out) {
    Board &b = *board;
    unsigned taken = 0, given = 0;
    while (cycles--) {
        if (b.send_timer) {
            b.send_timer--;
        } else {
            b.sending >>= 1;
            if (b.sending <= 1) b.sending = taken < *in_count ? 0x600 | in[taken++] << 1 : 0;
            b.send_timer = CLOCKS_PER_BIT - 1;
        }
        b.top.p_rx.set<bool>(!b.sending || b.sending & 1);

        // Nothing happens on the falling edge, so every step is made to look like a rising one.
        b.top.prev_p_clk.set<bool>(false);
        b.top.p_clk.set<bool>(true);
        b.top.step();
        if (b.exchange) play_converters(b);

        bool line = b.top.p_tx.get<bool>();
        if (!b.bits_left) {
            if (!line) b.bits_left = 9, b.receive_timer = CLOCKS_PER_BIT * 3 / 2;
        } else if (!--b.receive_timer) {
            b.receive_timer = CLOCKS_PER_BIT;
            if (--b.bits_left) b.received = b.received >> 1 | line << 7;
            else out[given++] = b.received;
        }
    }
    *in_count = taken;
    return given;
}
