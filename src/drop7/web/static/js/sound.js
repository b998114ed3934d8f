// Synthesized sound effects. Each wave of a chain is one step higher on a pentatonic scale.

import { $ } from "./dom.js";
import { getSetting, setSetting } from "./state/settings.js";

const SCALE_SEMITONES = [0, 2, 4, 7, 9];
let context;

function playTone(frequency, seconds, volume) {
  if (!getSetting("sound") || navigator.userActivation?.hasBeenActive === false) return;
  context ??= new AudioContext();
  const now = context.currentTime;
  const oscillator = new OscillatorNode(context, { type: "triangle", frequency });
  const envelope = new GainNode(context);
  envelope.gain.setValueAtTime(volume, now).exponentialRampToValueAtTime(0.001, now + seconds);
  oscillator.connect(envelope).connect(context.destination);
  oscillator.start();
  oscillator.stop(now + seconds);
}

export const playDropSound = () => playTone(165, 0.09, 0.25);

export const playRiseSound = () => playTone(98, 0.45, 0.3);

export function playWaveSound(chain) {
  const step = Math.min(chain - 1, 14);
  playTone(392 * 2 ** (Math.floor(step / 5) + SCALE_SEMITONES[step % 5] / 12), 0.4, 0.16);
}

export function drawSoundToggle() {
  const isEnabled = getSetting("sound");
  $("sound").setAttribute("aria-pressed", isEnabled);
  $("sound")
    .querySelector("use")
    .setAttribute("href", isEnabled ? "#i-sound" : "#i-mute");
}

$("sound").onclick = () => {
  setSetting("sound", !getSetting("sound"));
  drawSoundToggle();
  playWaveSound(1);
};
