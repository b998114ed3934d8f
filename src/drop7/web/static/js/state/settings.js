// The user's preferences, which all tabs share.

import { readValue, writeValue } from "./storage.js";

const DEFAULTS = { hints: false, sound: false, theme: "", watchPolicy: "champion", watchSpeed: 0 };

export const getSetting = (name) => readValue(`setting.${name}`) ?? DEFAULTS[name];

export const setSetting = (name, value) => writeValue(`setting.${name}`, value);
